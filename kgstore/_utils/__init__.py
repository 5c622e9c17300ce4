"""Helpers independent of RDF: arrays, hashes, statistics, formatting, URLs and worker processes."""
