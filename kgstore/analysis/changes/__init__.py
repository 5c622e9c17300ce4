"""Change analysis for a series of versions of one graph."""
