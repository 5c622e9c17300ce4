"""The abstract network, with weight initialisation, loading and batched inference."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from kgstore._utils.arrays import Floats, Ints, iter_batch_slices
from kgstore.errors import KgstoreError

from .inputs import GraphArrays
from .pairs import Pairs
from .pyg_compatibility import patch_type_evaluation

patch_type_evaluation()

Weights = dict[str, Floats]
# Nodes plus edges per forward pass: large enough to amortise Python overhead, small enough to stay in cache.
PASS_SIZE = 6000


class Network(nn.Module, ABC):
    """A pair distance model. `forward` takes the result of `collate` and returns one distance per pair."""

    hops: int
    """The radius of a node's receptive field."""

    @abstractmethod
    def embed_batch(self, graphs: GraphArrays) -> Tensor:
        """Return one row per graph. A row depends only on its own graph."""

    @abstractmethod
    def collate(self, graphs: GraphArrays, left: Ints, right: Ints) -> Any:
        """Build the tensors for one forward pass over the pairs (`left[i]`, `right[i]`)."""

    @abstractmethod
    def partition_pairs(self, graphs: GraphArrays, left: Ints, right: Ints) -> list[Ints]:
        """Split the pair indices into groups whose forward passes use bounded memory."""

    @abstractmethod
    def compute_targets(self, pairs: Pairs) -> Floats:
        """Return the values whose ranking the distances should reproduce."""

    @abstractmethod
    def compute_loss(self, distances: Tensor, targets: Tensor) -> Tensor: ...

    @abstractmethod
    def initialize_parameter(self, name: str, noise: Floats) -> Floats:
        """Return a parameter's initial values. `noise` is variance-preserving for a matrix, 0 for a bias."""

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def to_tensor(self, array: Any) -> Tensor:
        """Convert `array` to a tensor on the network's device. Floats take the network's dtype."""
        dtype = next(self.parameters()).dtype if array.dtype.kind == "f" else torch.int64
        return torch.as_tensor(array, dtype=dtype, device=self.device)

    def export_weights(self) -> Weights:
        return {name: value.cpu().numpy().copy() for name, value in self.state_dict().items()}

    def compute_vectors(self, graphs: GraphArrays) -> Floats:
        graphs, inverse = graphs.deduplicate(self.hops)
        batch_starts = [batch.start for batch in iter_batch_slices(graphs.sizes, PASS_SIZE)]
        parts = np.split(np.arange(len(graphs)), batch_starts[1:])
        with torch.no_grad():
            vectors = [self.embed_batch(graphs.take(part)).float().cpu().numpy() for part in parts]
        return np.concatenate(vectors)[inverse]

    def compute_distances(self, graphs: GraphArrays, left: Ints, right: Ints) -> Floats:
        """Compute each distinct unordered pair once. The distance between duplicates is exactly 0."""
        graphs, graph_inverse = graphs.deduplicate(self.hops)
        sorted_pairs = np.sort([graph_inverse[left], graph_inverse[right]], axis=0)
        keys, pair_inverse = np.unique(sorted_pairs[0] * len(graphs) + sorted_pairs[1], return_inverse=True)
        low, high = np.divmod(keys, len(graphs))
        distances = np.zeros(len(keys))
        differing = np.flatnonzero(low != high)
        if len(differing):
            for part in self.partition_pairs(graphs, low[differing], high[differing]):
                pairs = differing[part]
                with torch.no_grad():
                    distances[pairs] = self(self.collate(graphs, low[pairs], high[pairs])).cpu().numpy()
        return distances[pair_inverse]


def initialize_weights(build: Callable[[], Network], seed: int) -> Weights:
    """Sample the initial weights with NumPy, so that they are identical on every device."""
    network = _build_on_meta_device(build)
    rng = np.random.default_rng(seed)
    weights: Weights = {}
    for name, value in network.state_dict().items():
        standard_deviation = value.shape[-1] ** -0.5 if value.ndim > 1 else 0
        noise = rng.normal(0, standard_deviation, value.shape)
        weights[name] = network.initialize_parameter(name, noise).astype(np.float32)
    return weights


@contextmanager
def load_network(
    build: Callable[[], Network], weights: Weights, device: str, *, double_precision: bool
) -> Iterator[Network]:
    """Yield the network with `weights`. torch uses one thread, since summation order affects rounding.

    double_precision: use float64, in which the other graphs of a pass have a negligible effect on a result.
    """
    if device == "cuda" and not torch.cuda.is_available():
        raise KgstoreError("device is cuda, but torch finds no CUDA device. Set device to cpu or auto.")
    torch_device = "cuda" if device != "cpu" and torch.cuda.is_available() else "cpu"
    dtype = torch.float64 if double_precision else torch.float32
    network = _build_on_meta_device(build)
    expected_shapes = {name: value.shape for name, value in network.state_dict().items()}
    if expected_shapes != {name: value.shape for name, value in weights.items()}:
        raise KgstoreError("The weight shapes do not match the technique's parameters. Fit the model again.")
    tensors = {name: torch.tensor(value, dtype=dtype, device=torch_device) for name, value in weights.items()}
    network.load_state_dict(tensors, assign=True)
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield network
    except torch.OutOfMemoryError as error:
        raise KgstoreError("The GPU ran out of memory. Set device to cpu.") from error
    finally:
        torch.set_num_threads(thread_count)


def _build_on_meta_device(build: Callable[[], Network]) -> Network:
    # On the meta device, layers do not advance torch's global random generator.
    with torch.device("meta"):
        return build()
