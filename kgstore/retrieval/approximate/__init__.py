"""Approximate nearest-neighbour search: an index proposes candidates, which are ranked by exact distance."""
