"""schema-profile, the embedding for similarity search."""
