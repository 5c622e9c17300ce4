"""Reads the schema of a source: its schema triples, its imports, and the ontologies of a selection."""
