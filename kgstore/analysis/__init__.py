"""Analyses of embedded graphs: comparison, explanations, change detection and the collection survey."""
