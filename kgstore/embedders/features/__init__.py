"""Shared feature extraction: subtrees, subgraphs, documents, term expansion and value bins."""
