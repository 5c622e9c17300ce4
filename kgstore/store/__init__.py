"""Writes Oxigraph stores: loading files, SPARQL Update, and persisted splits."""
