"""The default technique names, in a module with no imports so that the CLI's help starts quickly."""

CHANGE_TECHNIQUE = "schema-sketch"
"""The default for comparing two versions of a graph, where there is no collection to fit on."""
SIMILARITY_TECHNIQUE = "schema-profile"
"""The default for a collection of graphs."""
