"""The embedder interface, the technique registry, and one module or package per technique."""
