"""Reads RDF files, tables of triples, and directories of them."""
