"""Baselines: random vectors, graph size, label counts and exact triples."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from kgstore._utils.hashing import combine_hashes
from kgstore.graphs.entailment import canonicalize_terms
from kgstore.graphs.graphset import GraphSet

from .base import Embedder
from .distances import Metric, Vectors
from .features.expansion import Ancestors, Expansion
from .features.tokens import Tokens
from .parameters import parameter
from .token_counts import TokenCounts
from .wl import WeisfeilerLehman


@dataclass(kw_only=True, eq=False)
class Random(Embedder):
    """Baseline: a random vector seeded by the graph's content hash."""

    name: ClassVar[str] = "random"
    runs_in_threads: ClassVar[bool] = True
    is_baseline: ClassVar[bool] = True

    width: int = parameter(128, "length of a vector", low=2, high=65_536)

    def _transform(self, graphs: GraphSet) -> Vectors:
        generators = (np.random.default_rng([self.seed, digest]) for digest in graphs.content_hashes.tolist())
        return np.array([generator.standard_normal(self.width, np.float32) for generator in generators])


@dataclass(kw_only=True, eq=False)
class Size(Embedder):
    """Baseline: the number of triples alone."""

    name: ClassVar[str] = "size"
    runs_in_threads: ClassVar[bool] = True
    metric: ClassVar[Metric] = "euclidean"
    is_baseline: ClassVar[bool] = True

    def _transform(self, graphs: GraphSet) -> Vectors:
        return graphs.sizes[:, None].astype(np.float64)


@dataclass(kw_only=True, eq=False)
class Bag(WeisfeilerLehman):
    """Baseline: counts of node and predicate labels, without any structure."""

    name: ClassVar[str] = "bag"
    is_baseline: ClassVar[bool] = True

    rounds: int = parameter(0, "always 0", low=0, high=0)


@dataclass(kw_only=True, eq=False)
class Triples(TokenCounts):
    """Baseline: the exact triples, each with its ancestors, and with equivalent terms merged."""

    name: ClassVar[str] = "triples"
    metric: ClassVar[Metric] = "euclidean"
    is_baseline: ClassVar[bool] = True

    ancestors: int = parameter(128, "nearest ancestors that a term is expanded to", low=0, high=1024)

    def _extract_tokens(self, graphs: GraphSet) -> Tokens:
        """Return one token per triple, plus one per ancestor of its predicate and of its object."""
        graphs = canonicalize_terms(graphs)
        ancestors = Ancestors(graphs, self.ancestors)
        entries = (ancestors.term, ancestors.key, np.ones(len(ancestors.term)))
        expansion = Expansion.from_entries([entries], len(graphs.terms))
        s = graphs.node_labels[graphs.nodes.source]
        p = graphs.terms.hashes[graphs.p]
        o = graphs.node_labels[graphs.nodes.target]
        p_rows, p_ancestors, _ = expansion.expand(graphs.p)
        o_rows, o_ancestors, _ = expansion.expand(graphs.o)
        tokens = [
            combine_hashes(s, p, o),
            combine_hashes(s[p_rows], p_ancestors, o[p_rows]),
            combine_hashes(s[o_rows], p[o_rows], o_ancestors),
        ]
        graph = [graphs.graph, graphs.graph[p_rows], graphs.graph[o_rows]]
        return Tokens(np.concatenate(graph), np.concatenate(tokens), len(graphs))
