"""The class and property hierarchy of a schema, and the OWL reasoning that derives it."""
