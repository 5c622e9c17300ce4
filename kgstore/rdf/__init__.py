"""RDF and SPARQL syntax: terms, literal values, prefixes, vocabulary, the scanner and query templates."""
