"""schema-profile: TF-IDF weighted features and latent topics that ignore a graph's unique names."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from kgstore._utils.arrays import Floats, Ints, find_indices, find_unique
from kgstore._utils.hashing import Hashes
from kgstore.embedders.base import Embedder
from kgstore.embedders.batches import Batches, hash_anonymized_content
from kgstore.embedders.distances import Vectors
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
from kgstore.embedders.features.text_encoder import load_text_encoder
from kgstore.embedders.features.vocabulary import FeatureMatch
from kgstore.embedders.parameters import parameter
from kgstore.graphs.entailment import canonicalize_terms, normalize_inverses
from kgstore.graphs.graphset import GraphSet
from kgstore.graphs.normalization.pipeline import normalize_graphs
from kgstore.io.hash_partitions import HashPartitions
from kgstore.schema.hierarchy import EQUIVALENCE_RELATIONS, Hierarchy

from . import features, weighting
from .balance import compute_topic_factor, fit_text_boost
from .feature_matching import match_profile_features
from .meanings import add_encodings, compute_center
from .numeric_features import Measurements, fit_measurement_scales
from .roles import Roles
from .sampling import select_training_sample
from .spelling import Spellings, fit_vocabulary
from .term_statistics import build_term_groups, count_predicates, count_term_uses, fit_term_groups
from .text_group import TextGroup
from .texts import Texts
from .topics import fit_topics, project_onto_topics

REVISION = 2
MAX_TOPIC_FEATURES = 2**15
# At most `width` / this many columns are dedicated to frequent features, and half as many to topics.
DEDICATED_COLUMNS_DIVISOR = 4
UNSEEN_RANK = 2**31 - 1

_TermFrequencies = list[tuple[weighting.Weighting, Family]]
"""Families before IDF weighting, each with its weighting scheme."""


@dataclass(frozen=True)
class _WeightedBatch:
    """The final features of a batch. `ranks` holds their ranks by descending fitted document frequency."""

    graphs: GraphSet
    families: list[Family]
    ranks: list[Ints]


@dataclass(kw_only=True, eq=False)
class SchemaProfile(Embedder):
    """Finds similar graphs: classes, links, words and values, weighted by their rarity in the collection."""

    name: ClassVar[str] = "schema-profile"
    runs_in_threads: ClassVar[bool] = True

    width: int = parameter(2000, "length of a vector", low=16, high=MAX_WIDTH)
    ancestors: int = parameter(16, "nearest ancestors that a term is expanded to", low=0, high=256)
    hierarchy: bool = parameter(True, "use the hierarchy; false substitutes an empty one")
    links: float = parameter(1.0, "weight of predicate-object features", low=0, high=100)
    structure: float = parameter(1.0, "weight of subtrees up to four hops deep", low=0, high=100)
    words: float = parameter(1.0, "weight of text: strings, labels and names", low=0, high=100)
    values: float = parameter(1.0, "weight of numbers and times", low=0, high=100)
    rarity: float = parameter(1.0, "strength of IDF weighting; 0 disables it", low=0, high=4)
    topics: int = parameter(192, "maximum columns for latent topics; 0 disables them", low=0, high=1024)
    encoder: str = parameter("", "a sentence-transformers model, by name or directory, as one more group")

    # The feature version. A model saved by 0.2.0 lacks it. Version 2 changed the literal parser,
    # separated the numbers and times of one predicate, and added the text group.
    revision_ = 1
    text_boost_ = 0.0

    @property
    def uses_labels(self) -> bool:  # type: ignore[override]
        """Whether the vectors depend on `GraphSet.labels`. Those of a model saved by 0.2.0 do not."""
        return not self.is_fitted or self.revision_ >= 2

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters by name. An empty `encoder` is omitted, so older models keep their ids."""
        parameters = super().get_params(deep)
        if self.encoder == "":
            del parameters["encoder"]
        return parameters

    def _fit(self, graphs: GraphSet) -> Vectors | None:
        self.revision_ = REVISION
        graphs = self._canonicalize(graphs)
        self.names_ = fit_term_groups(graphs)
        sample = select_training_sample(hash_anonymized_content(graphs), graphs.sizes, self.seed)
        is_complete = len(sample) == len(graphs)
        vectors = self._fit_weights(graphs if is_complete else graphs[sample], len(graphs))
        return np.concatenate(list(vectors)) if is_complete else None

    def _fit_batches(self, batches: Batches) -> None:
        """Fit the same state as `_fit`: the term groups on all graphs, and the weights on the sample."""
        self.revision_ = REVISION
        term_uses = HashPartitions(batches.scratch_directory)

        def summarize_batch(graphs: GraphSet) -> tuple[Any, ...]:
            graphs = self._canonicalize(graphs)
            term_uses.add(count_term_uses(graphs))
            return count_predicates(graphs), hash_anonymized_content(graphs), graphs.sizes

        predicate_counts, content_hashes, sizes = zip(*batches.map(summarize_batch), strict=True)
        self.names_ = build_term_groups(predicate_counts, term_uses, batches.graph_count, self.entity_labels_)
        sample = select_training_sample(np.concatenate(content_hashes), np.concatenate(sizes), self.seed)
        self._fit_weights(self._canonicalize(batches.take(sample)), batches.graph_count)

    def _fit_weights(self, sample: GraphSet, graph_count: int) -> Iterator[Floats]:
        """Fit on `sample`, drawn from `graph_count` graphs. Return a lazy iterator over its vectors."""
        roles = [self._assign_roles(sample[batch]) for batch in iter_small_batches(sample)]
        self.graphs_ = len(sample)
        texts = self._fit_text_group(sample, roles)
        measurements = [Measurements(batch) for batch in roles]
        self.scales_ = fit_measurement_scales(measurements)
        frequencies = list(map(self._count_features, roles, measurements, strict=False))
        # `holders_` is the document frequency of each of `features_`. Both names are keys in saved models.
        self.features_, self.holders_ = weighting.count_document_frequencies(
            [family for batch in frequencies for _, family in batch]
        )
        self.ranks_ = np.argsort(np.argsort(-self.holders_, kind="stable")).astype(np.int32)

        weighted = list(map(self._apply_idf, roles, measurements, frequencies, strict=False))
        matrices = list(map(self._build_frequent_matrix, weighted))
        topic_factor = compute_topic_factor(self.text_boost_)
        max_topics = min(self.topics, self.width // (2 * DEDICATED_COLUMNS_DIVISOR)) if topic_factor else 0
        self.topics_ = fit_topics(sparse.vstack(matrices, format="coo").tocsc(), max_topics, self.seed)
        self.topics_ *= topic_factor
        self.report_ = {"graphs_sampled": len(sample)} if len(sample) < graph_count else {}
        return map(self._assemble_vectors, weighted, matrices, texts, strict=False)

    def _fit_text_group(self, sample: GraphSet, roles: list[Roles]) -> list[TextGroup]:
        texts = [Texts(batch, {}) for batch in roles]
        self.labels_ = {term: label for batch in texts for term, label in batch.shared_labels.items()}
        spellings = list(map(Spellings, texts))
        self.ngrams_ = fit_vocabulary(spellings)
        self.encoder_ = {"probe": load_text_encoder(self.encoder).probe} if self.encoder else {}
        groups = list(map(self._build_text_group, spellings))
        if self.encoder:
            encodings = [group.encodings for group in groups if group.encodings is not None]
            self.encoder_["center"] = compute_center(np.concatenate(encodings))
        own_shares = np.concatenate([batch.compute_own_shares() for batch in texts])
        vectors = [group.vectors for group in groups]
        boost = fit_text_boost(vectors, own_shares, hash_anonymized_content(sample))
        self.text_boost_ = boost if self.words else 0.0
        return groups

    def _build_text_group(self, spellings: Spellings) -> TextGroup:
        idf_table = weighting.WORDS.compute_idf_table(self.graphs_, self.rarity)
        encoder = load_text_encoder(self.encoder) if self.encoder_ else None
        if encoder:
            encoder.check_probe(self.encoder_["probe"])
        return TextGroup(spellings, self.ngrams_, idf_table, self.width, self.seed, encoder)

    def _extract_text_group(self, roles: Roles) -> TextGroup | None:
        return self._build_text_group(Spellings(Texts(roles, self.labels_))) if self.revision_ >= 2 else None

    def _transform(self, graphs: GraphSet) -> Vectors:
        def embed_batch(batch: GraphSet) -> Floats:
            roles = self._assign_roles(self._canonicalize(batch))
            weighted = self._extract_weighted_features(roles)
            frequent = self._build_frequent_matrix(weighted)
            return self._assemble_vectors(weighted, frequent, self._extract_text_group(roles))

        return embed_in_batches(embed_batch, graphs, self.width)

    def _match_features(self, graphs: GraphSet) -> FeatureMatch:
        recurring = self.names_["recurring"]
        return match_profile_features(graphs, self._canonicalize(graphs), self.met_, recurring, self.scales_)

    def _extract_features(self, graphs: GraphSet) -> Features:
        roles = self._assign_roles(self._canonicalize(graphs))
        graphs = roles.graphs
        families = self._extract_weighted_features(roles).families
        if (text := self._extract_text_group(roles)) and self.words:
            words = text.extract_words(families, self.text_boost_)
            families.append(words.replace_weight(self.words * words.weight))
        keys = find_unique(np.concatenate([family.key for family in families]))

        def describe_keys(requested_keys: Hashes) -> list[str]:
            slot_texts = roles.describe_slots() | (text.spellings.describe_keys() if text else {})
            texts = describe_features(families, graphs, slot_texts, requested_keys)
            return [texts[key] for key in requested_keys.tolist()]

        return Features(
            build_feature_matrix(families, graphs, keys),
            keys,
            describe_keys,
            lambda: build_origins_table(families, graphs, keys, roles.ancestors.describe_keys()),
            graphs,
        )

    def _canonicalize(self, graphs: GraphSet) -> GraphSet:
        """Canonicalise equivalent terms and inverse links, and drop the axioms that equate names."""
        graphs = graphs if self.hierarchy else graphs.with_context(hierarchy=Hierarchy())
        graphs = normalize_graphs(graphs, for_similarity=True) if self.revision_ >= 2 else graphs
        graphs = canonicalize_terms(normalize_inverses(graphs))
        is_axiom = (graphs.s == graphs.o) & graphs.terms.flag_iris(EQUIVALENCE_RELATIONS)[graphs.p]
        return graphs.filter_triples(~is_axiom) if is_axiom.any() else graphs

    def _assign_roles(self, graphs: GraphSet) -> Roles:
        return Roles(graphs, self.ancestors, self.names_, legacy_literals=self.revision_ < 2)

    def _extract_weighted_features(self, roles: Roles) -> _WeightedBatch:
        measurements = Measurements(roles)
        return self._apply_idf(roles, measurements, self._count_features(roles, measurements))

    def _count_features(self, roles: Roles, measurements: Measurements) -> _TermFrequencies:
        if self.revision_ >= 2:
            measurements.separate_times_from_numbers(self.scales_)
        groups: list[tuple[float, weighting.Weighting, features.WeightedFamilies]] = [
            (1.0, weighting.MENTIONS, features.extract_mentions(roles)),
            (
                self.words * compute_topic_factor(self.text_boost_),
                weighting.WORDS,
                features.extract_words(roles),
            ),
            (self.links, weighting.LINKS, features.extract_links(roles)),
            (self.links, weighting.LINKS, features.extract_states(roles)),
            (self.structure, weighting.STRUCTURE, features.extract_subtrees(roles)),
            (self.structure, weighting.STRUCTURE, features.extract_blank_nodes(roles)),
            (self.values, weighting.VALUES, measurements.extract_bins(self.scales_)),
            (self.values * self.text_boost_, weighting.VALUES, features.extract_exact_numbers(roles)),
        ]
        return [
            (scheme, compressed.replace_weight(group_weight * family_weight * compressed.weight))
            for group_weight, scheme, families in groups
            if group_weight
            for family_weight, family in families
            for compressed in scheme.compress_counts(family.sum_per_graph(roles.graphs))
        ]

    def _apply_idf(
        self, roles: Roles, measurements: Measurements, frequencies: _TermFrequencies
    ) -> _WeightedBatch:
        # An unseen feature has index -1, which selects the appended document frequency and rank.
        document_frequency = np.concatenate([self.holders_, [1]])
        feature_ranks = np.concatenate([self.ranks_, [UNSEEN_RANK]])
        schemes = {scheme for scheme, _ in frequencies}
        idf_tables = {scheme: scheme.compute_idf_table(self.graphs_, self.rarity) for scheme in schemes}
        families = []
        ranks = []
        for scheme, family in frequencies:
            indices = find_indices(self.features_, family.key)
            families.append(
                family.replace_weight(family.weight * idf_tables[scheme][document_frequency[indices]])
            )
            ranks.append(feature_ranks[indices])
        for outliers in measurements.extract_outliers(self.scales_):
            families.append(outliers.replace_weight(self.values * outliers.weight))
            ranks.append(np.full(len(outliers.triple), UNSEEN_RANK))
        return _WeightedBatch(roles.graphs, families, ranks)

    def _build_frequent_matrix(self, batch: _WeightedBatch) -> Vectors:
        """Return the columns of the frequent features, by rank. Rows are normalised over all features."""
        graph = batch.graphs.graph[np.concatenate([family.triple for family in batch.families])]
        weight = np.concatenate([family.weight for family in batch.families])
        weight = (weight / np.sqrt(np.bincount(graph, weight**2) + 1e-30)[graph]).astype(np.float32)
        rank = np.concatenate(batch.ranks)
        is_frequent = rank < self._frequent_feature_count
        shape = (len(batch.graphs), self._frequent_feature_count)
        return sparse.coo_array((weight[is_frequent], (graph[is_frequent], rank[is_frequent])), shape)

    @property
    def _frequent_feature_count(self) -> int:
        return min(len(self.features_), MAX_TOPIC_FEATURES)

    def _assemble_vectors(self, batch: _WeightedBatch, frequent: Vectors, text: TextGroup | None) -> Floats:
        """Concatenate collision-free columns for frequent features, hashed columns and topics; add `text`."""
        dedicated_width = min(self.width // DEDICATED_COLUMNS_DIVISOR, self._frequent_feature_count)
        dedicated = np.zeros((len(batch.graphs), dedicated_width))
        is_dedicated = frequent.col < dedicated_width
        dedicated[frequent.row[is_dedicated], frequent.col[is_dedicated]] = frequent.data[is_dedicated]
        remaining = [
            family.replace_weight(family.weight * (rank >= dedicated_width))
            for family, rank in zip(batch.families, batch.ranks, strict=True)
        ]
        hashed_width = self.width - dedicated_width - self.topics_.shape[1]
        hashed = hash_features(remaining, batch.graphs, hashed_width, self.seed)
        hashed *= np.sqrt(np.maximum(1 - (dedicated**2).sum(axis=1, keepdims=True), 0))
        vectors = np.hstack(
            [dedicated, hashed, project_onto_topics(frequent, self.topics_)], dtype=np.float32
        )
        vectors[~vectors.any(axis=1), dedicated_width] = 1  # an empty graph also has norm 1
        vectors = normalize_rows(vectors)
        if text is None:
            return vectors
        vectors = normalize_rows(vectors + self.words * text.scale_vectors(batch.families, self.text_boost_))
        if text.encodings is None:
            return vectors
        return add_encodings(vectors, text.encodings, self.encoder_["center"])
