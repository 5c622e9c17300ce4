"""schema-sketch: a fixed-width embedding that needs no training and reads the hierarchy."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import sparse

from kgstore._utils.arrays import Floats, find_unique
from kgstore._utils.hashing import Hashes, hash_text
from kgstore.embedders.base import Embedder
from kgstore.embedders.batches import Batches
from kgstore.embedders.distances import Metric, Vectors, compute_pairwise_distances
from kgstore.embedders.features.families import (
    Family,
    Features,
    build_feature_matrix,
    build_origins_table,
    describe_features,
)
from kgstore.embedders.features.hashing import (
    MAX_WIDTH,
    embed_in_batches,
    hash_features,
    iter_small_batches,
    normalize_rows,
)
from kgstore.embedders.parameters import parameter
from kgstore.graphs.entailment import canonicalize_terms, normalize_inverses
from kgstore.graphs.graphset import GraphSet
from kgstore.graphs.normalization.pipeline import normalize_graphs
from kgstore.schema.hierarchy import Hierarchy

from .features import SketchFeatures

REVISION = 3
PROFILE_WIDTH_SHARE = 0.375
SIZE_KEY = hash_text("size")


@dataclass(kw_only=True, eq=False)
class SchemaSketch(Embedder):
    """Tracks change: hashed names, triples and link types, expanded by the hierarchy. Needs no training."""

    name: ClassVar[str] = "schema-sketch"
    metric: ClassVar[Metric] = "euclidean"
    distances_follow_vectors: ClassVar[bool] = True
    runs_in_threads: ClassVar[bool] = True

    width: int = parameter(4096, "length of a vector", low=16, high=MAX_WIDTH)
    ancestors: int = parameter(16, "nearest ancestors that a term is expanded to", low=0, high=256)
    hierarchy: bool = parameter(True, "use the hierarchy; false substitutes an empty one")
    two_hops: bool = parameter(True, "include two-hop features in the profile")
    identity: float = parameter(1.0, "weight of the exact names and triples", low=0, high=100)
    profile: float = parameter(0.4, "weight of the link types, which ignore names", low=0, high=100)
    size: float = parameter(1.0, "weight of the logarithm of the number of triples", low=0, high=100)

    # The feature version. A model saved by 0.1.0 lacks it. Version 2 (release 0.2.0) added inverses and the
    # shapes of blank nodes, and version 3 `normalize_graphs`, geometries and years of five or more digits.
    revision_ = 1

    def _fit(self, graphs: GraphSet) -> None:
        self.revision_ = REVISION

    def _fit_batches(self, batches: Batches) -> None:
        self.revision_ = REVISION

    def _match_features(self, graphs: GraphSet) -> None:
        """Return None: vectors depend only on the hierarchy, so new features never require a refit."""

    def _transform(self, graphs: GraphSet) -> Vectors:
        return embed_in_batches(self._embed_batch, graphs, self.width)

    def _distances(self, graphs: GraphSet, others: GraphSet) -> Floats:
        if others is graphs:
            return super()._distances(graphs, others)
        vectors = self._transform(graphs)
        other_vectors = (self._embed_batch(others[batch]) for batch in iter_small_batches(others))
        return np.hstack(
            [compute_pairwise_distances(vectors, columns, self.metric) for columns in other_vectors]
        )

    def _extract_features(self, graphs: GraphSet) -> Features:
        extractor = self._build_extractor(graphs)
        graphs = extractor.graphs
        identity = list(self._iter_identity_families(extractor))
        profile = list(extractor.extract_profile(self.two_hops))
        families = identity + profile
        keys = find_unique(np.concatenate([family.key for family in families]))
        matrix = self.identity * normalize_rows(build_feature_matrix(identity, graphs, keys))
        matrix += self.profile * normalize_rows(build_feature_matrix(profile, graphs, keys))

        def describe_keys(requested_keys: Hashes) -> list[str]:
            texts = describe_features(families, graphs, extractor.describe_slots(), requested_keys)
            texts[SIZE_KEY] = "size: the logarithm of the number of triples"
            return [texts[key] for key in requested_keys.tolist()]

        return Features(
            sparse.hstack([matrix, sparse.csr_array(self._compute_size_column(graphs))], format="csr"),
            np.append(keys, np.uint64(SIZE_KEY)),
            describe_keys,
            lambda: build_origins_table(families, graphs, keys, extractor.ancestors.describe_keys()),
            graphs,
        )

    def _build_extractor(self, graphs: GraphSet) -> SketchFeatures:
        graphs = graphs if self.hierarchy else graphs.with_context(hierarchy=Hierarchy())
        graphs = normalize_graphs(graphs) if self.revision_ >= 3 else graphs
        graphs = canonicalize_terms(normalize_inverses(graphs) if self.revision_ > 1 else graphs)
        return SketchFeatures(graphs, self.ancestors, legacy_literals=self.revision_ < 3)

    def _iter_identity_families(self, extractor: SketchFeatures) -> Iterator[Family]:
        yield from extractor.extract_identity()
        if self.revision_ > 1:
            yield from extractor.extract_blank_nodes()

    def _embed_batch(self, graphs: GraphSet) -> Floats:
        extractor = self._build_extractor(graphs)
        graphs = extractor.graphs
        profile_width = round(self.width * PROFILE_WIDTH_SHARE)
        identity_width = self.width - profile_width - 1
        identity = hash_features(self._iter_identity_families(extractor), graphs, identity_width, self.seed)
        profile = hash_features(extractor.extract_profile(self.two_hops), graphs, profile_width, self.seed)
        parts = [self.identity * identity, self.profile * profile, self._compute_size_column(graphs)]
        return np.hstack(parts, dtype=np.float32)

    def _compute_size_column(self, graphs: GraphSet) -> Floats:
        return self.size * np.log1p(graphs.sizes)[:, None]
