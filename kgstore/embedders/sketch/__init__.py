"""schema-sketch, the training-free embedding for tracking change."""
