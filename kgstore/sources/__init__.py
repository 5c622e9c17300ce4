"""Sources of graphs: files, Oxigraph stores and SPARQL endpoints."""
