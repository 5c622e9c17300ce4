"""The special graph names of Jena and Fuseki, whose default graph is separate from the named graphs."""

# Jena gives these names to its default graph and to the union of its named graphs.
DEFAULT_GRAPH = "<urn:x-arq:DefaultGraph>"
UNION_GRAPH = "<urn:x-arq:UnionGraph>"
