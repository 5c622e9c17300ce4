"""The in-memory data model: GraphSet and its terms, Selection, traversal and graph differences."""
