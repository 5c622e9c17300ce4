"""Computes, stores and updates the vectors of a collection, in memory or a batch at a time."""
