"""SPARQL endpoints as sources. Vendor-specific behaviour is in the module named after the vendor."""
