"""The union parameter of Oxigraph's server, whose default graph is separate from the named graphs."""

# Makes the default graph the union of all graphs. Other servers ignore it.
UNION_PARAMETER = ("union-default-graph", "")
