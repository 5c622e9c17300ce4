"""The demo knowledge graph."""
