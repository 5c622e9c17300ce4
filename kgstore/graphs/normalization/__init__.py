"""Rewrites the different ways of stating one value or fact to a single form."""
