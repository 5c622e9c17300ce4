"""Implement the similarity experiments: `retrieval`, `pairs` and `neighbours`."""
