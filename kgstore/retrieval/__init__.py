"""Exact and approximate nearest-neighbour search over graphs and vectors."""
