"""The neural networks of SimGNN and GMN. `embedder`, `inputs` and `pairs` do not import torch."""
