"""The base class of neural techniques: training parameters, size limits and the fit report."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from kgstore._utils.arrays import Floats, Ints
from kgstore.embedders.base import Embedder
from kgstore.embedders.batches import Batches
from kgstore.embedders.distances import Metric
from kgstore.embedders.parameters import parameter
from kgstore.errors import KgstoreError, format_list, warn
from kgstore.graphs.graphset import GraphSet
from kgstore.graphs.inputs import to_graph_set

from .inputs import GraphArrays
from .pairs import EXPERIMENTS, PairSplits, generate_pair_splits

if TYPE_CHECKING:
    from .network import Network

MAX_TRIPLES = 50_000
MAX_COMPARED_NODES = 20_000
MAX_PAIRS = 5_000_000
STEPS_PER_SERIES = 4
MAX_SERIES = 2000


@dataclass(kw_only=True, eq=False)
class NeuralEmbedder(Embedder):
    metric: ClassVar[Metric] = "euclidean"
    trains_once: ClassVar[bool] = True
    target: ClassVar[str]
    """A description of the training target, for the fit report."""

    steps: int = parameter(240, "maximum training steps; also sets the number of pairs", low=1)
    batch_size: int = parameter(20, "pairs per step", low=2, high=512)
    learning_rate: float = parameter(0.001, "Adam's learning rate", low=0, high=1)
    patience: int = parameter(100, "stop after this many steps without improvement", low=1)
    device: str = parameter(
        "cpu", "torch device; auto uses cuda if available", choices=("auto", "cpu", "cuda")
    )

    @abstractmethod
    def build_network(self) -> Network:
        """Construct the layers. The caller loads their weights."""

    def generate_training_pairs(self, graphs: GraphSet) -> PairSplits:
        series_count = min(max(self.steps // STEPS_PER_SERIES, len(EXPERIMENTS)), MAX_SERIES)
        return generate_pair_splits(graphs, series_count, self.seed)

    def vectors(self, graphs: Any, *, fit: bool = False) -> Floats:
        graphs = to_graph_set(graphs)
        if fit:
            self._check_sizes(graphs)  # fail before training, not after it
        return super().vectors(graphs, fit=fit)

    def _fit_batches(self, batches: Batches) -> None:
        list(batches.map(self._check_sizes))  # fail before training, not after it
        super()._fit_batches(batches)

    def _fit(self, graphs: GraphSet) -> None:
        from .network import initialize_weights, load_network
        from .training import Trainer

        weights = initialize_weights(self.build_network, self.seed)
        with load_network(self.build_network, weights, self.device, double_precision=False) as network:
            splits = self.generate_training_pairs(graphs)
            result = Trainer(network, self.learning_rate).train(
                splits, steps=self.steps, batch_size=self.batch_size, patience=self.patience, seed=self.seed
            )
        source = (
            "held-out graphs"
            if splits.has_disjoint_graphs
            else "the training graphs, too few to hold any out"
        )
        self.weights_ = result.weights
        self.report_ = {
            "held_out": result.trained_score,
            "untrained": result.untrained_score,
            "measure": f"Spearman correlation of distance with {self.target}, on new pairs from {source}",
            "pairs": len(splits.training),
            "held_out_pairs": len(splits.held_out),
            "steps": result.step_count,
            "note": "The edit count (triples removed or added) is an upper bound on the edit distance.",
        }
        if result.trained_score <= result.untrained_score:
            warn(
                f"{self.name} is no better than untrained on held-out pairs ({result.trained_score:.3f} "
                f"against {result.untrained_score:.3f}). Fit on more graphs, or raise {self.name}.steps."
            )

    def _transform(self, graphs: GraphSet) -> Floats:
        from .network import load_network

        self._check_sizes(graphs)
        with load_network(self.build_network, self.weights_, self.device, double_precision=True) as network:
            return network.compute_vectors(GraphArrays.from_graphs(graphs))

    def _distances(self, graphs: GraphSet, others: GraphSet) -> Floats:
        from .network import load_network

        shape = (len(graphs), len(others))
        if shape[0] * shape[1] > MAX_PAIRS:
            raise KgstoreError(
                f"{self.name} computes at most {MAX_PAIRS:,} distances per call; got {shape[0]:,} × "
                f"{shape[1]:,}. Compare fewer graphs, or compare their vectors."
            )
        combined = graphs if others is graphs else GraphSet.concat([graphs, others])
        self._check_sizes(combined)
        arrays = GraphArrays.from_graphs(combined)
        self._check_limit(MAX_COMPARED_NODES, "nodes per compared graph", arrays.node_counts, combined)
        left, right = np.indices(shape).reshape(2, -1)
        with load_network(self.build_network, self.weights_, self.device, double_precision=True) as network:
            return network.compute_distances(arrays, left, right + len(combined) - len(others)).reshape(shape)

    def _check_sizes(self, graphs: GraphSet) -> None:
        self._check_limit(MAX_TRIPLES, "triples per graph", graphs.sizes, graphs)

    def _check_limit(self, limit: int, unit: str, counts: Ints, graphs: GraphSet) -> None:
        violations = [
            f"{graphs.names[index]} has {counts[index]:,}" for index in np.flatnonzero(counts > limit)
        ]
        if violations:
            raise KgstoreError(
                f"{self.name} accepts at most {limit:,} {unit}; "
                f"{format_list(list(dict.fromkeys(violations)))}. "
                "Lower the depth, exclude a predicate or choose another technique."
            )
