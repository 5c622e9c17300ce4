"""Detect near copies: graphs that share most of their values, or whose numbers differ only by noise."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from kgstore._utils.arrays import Bools, Floats, Ints
from kgstore._utils.hashing import Hashes, combine_hashes, hash_multisets
from kgstore.rdf.literals import LiteralValues, parse_literal_values

from .attributes import hash_subject_keys
from .copy_detection import AnonymisedGraphs, GraphPairs, find_components
from .token_sets import TokenSets

MIN_NEAR_COPY_JACCARD = 0.75
MIN_IDENTIFIER_UNIQUENESS = 0.9  # fraction of a predicate's objects that occur in only one graph
FAMILY_JACCARD_THRESHOLDS = (0.45, 0.6, 0.75, 1)
# Families are separated if a threshold gives `MIN_STABLE_SHARE` of the merges that it gives when it is
# multiplied by `RELAXATION`, apart from chance. Without families, the number of merges grows steadily.
RELAXATION = 0.7
MIN_STABLE_SHARE = 0.8
MAX_FALSE_DISCOVERY_RATE = 0.1  # merges among shuffled values, as a fraction of the actual merges
MIN_CHANCE_SCALE = 1 / 3  # otherwise, a few frequent combinations of values would pass as families
MIN_FAMILY_MERGES = 5
BINS_PER_INTERQUARTILE_RANGE = (14, 4)


@dataclass(frozen=True)
class GraphValues:
    """The triples about anonymous nodes, without identifiers. Each array has one entry per triple.

    attribute: a hash of the predicate, of those that lead to the subject and, for a number, of its keys.
    token: a hash of the attribute and the object.
    number: the object's numeric value, or NaN.
    """

    graph_count: int
    graph: Ints
    attribute: Hashes
    token: Hashes
    number: Floats

    @classmethod
    def from_graphs(cls, anonymised: AnonymisedGraphs) -> GraphValues:
        graphs = anonymised.graphs
        literals = parse_literal_values(graphs.terms.text)
        is_included = anonymised.is_anonymous[graphs.nodes.source] & ~_flag_identifiers(anonymised, literals)
        predicates = graphs.terms.hashes[graphs.p]
        incoming = hash_multisets(predicates, graphs.nodes.target, len(anonymised.node_labels))
        numbers = literals.value[graphs.o]
        is_number = np.isfinite(numbers)
        keys = hash_subject_keys(graphs, is_number) * is_number
        attributes = combine_hashes(incoming[graphs.nodes.source], predicates, keys)
        tokens = anonymised.hash_triples(np.where(anonymised.is_anonymous, incoming, anonymised.node_labels))
        columns = (graphs.graph, attributes, tokens, numbers)
        return cls(len(graphs), *(column[is_included] for column in columns))

    def build_token_sets(self, tokens: Hashes, mask: Bools) -> TokenSets:
        """Return the sets of the `tokens` in `mask`, without those that over half of the graphs have."""
        sets = TokenSets.from_rows(self.graph[mask], tokens[mask], self.graph_count)
        return sets.drop_frequent(self.graph_count // 2)


@dataclass(frozen=True)
class _Similarities:
    """Pairs of graphs with their Jaccard similarity, down to the lowest relaxed threshold."""

    graph_count: int
    first: Ints
    second: Ints
    jaccard: Floats

    @classmethod
    def from_tokens(cls, values: GraphValues, tokens: Hashes, mask: Bools) -> _Similarities:
        sets = values.build_token_sets(tokens, mask)
        return cls(values.graph_count, *sets.find_similar_pairs(RELAXATION * min(FAMILY_JACCARD_THRESHOLDS)))

    def select_pairs(self, min_jaccard: float) -> GraphPairs:
        is_selected = self.jaccard >= min_jaccard
        return GraphPairs(self.first[is_selected], self.second[is_selected])

    def count_merges(self, min_jaccard: float) -> int:
        """Return the number of edges of a spanning forest of the pairs with at least `min_jaccard`."""
        components = find_components(self.graph_count, self.select_pairs(min_jaccard))
        return self.graph_count - 1 - int(components.max())


def find_near_copies(values: GraphValues) -> GraphPairs:
    """Find pairs that share most of their values, significantly more than expected by chance."""
    # Under independence, less than one of the n² pairs shares tokens with this much information.
    min_information = 2 * np.log(values.graph_count)
    sets = values.build_token_sets(values.token, np.ones(len(values.token), bool))
    return GraphPairs(*sets.find_similar_pairs(MIN_NEAR_COPY_JACCARD, min_information)[:2])


def iter_family_pairs(values: GraphValues, is_distinct: Bools, max_size: int) -> Iterator[GraphPairs]:
    """Yield the pairs of families: small sets of similar graphs that are well separated from the others.

    This finds weaker similarity than `find_near_copies`, but only in a collection that has such families.

    is_distinct: per graph, False if it is a copy of an earlier graph.
    max_size: the maximum number of graphs of a family.
    """
    for tokens, mask in _iter_token_variants(values):
        mask = mask & is_distinct[values.graph]
        if mask.any() and (pairs := _find_family_pairs(values, tokens, mask, max_size)):
            yield pairs


def _iter_token_variants(values: GraphValues) -> Iterator[tuple[Hashes, Bools]]:
    """Yield tokens and a mask for the non-numeric values, for the binned numbers, and for both."""
    is_number = np.isfinite(values.number)
    yield values.token, ~is_number
    if not is_number.any():
        return
    number = pl.col("number")
    interquartile_range = number.quantile(0.75) - number.quantile(0.25)
    scale = pl.when(interquartile_range > 0).then(interquartile_range).otherwise(number.std())
    table = pl.DataFrame({"attribute": values.attribute, "number": values.number}).fill_nan(None)
    scaled = table.select((number / scale).over("attribute")).to_series()
    for bin_count in BINS_PER_INTERQUARTILE_RANGE:
        bins = np.nan_to_num((scaled * bin_count).floor().to_numpy()).view(np.uint64)
        tokens = np.where(is_number, combine_hashes(values.attribute, bins), values.token)
        yield tokens, is_number
        if bin_count == max(BINS_PER_INTERQUARTILE_RANGE) and not is_number.all():
            yield tokens, np.ones_like(is_number)


def _find_family_pairs(values: GraphValues, tokens: Hashes, mask: Bools, max_size: int) -> GraphPairs | None:
    """Return the pairs at the Jaccard threshold that best separates families; None if none does."""
    similarities = _Similarities.from_tokens(values, tokens, mask)
    if similarities.count_merges(min(FAMILY_JACCARD_THRESHOLDS)) < MIN_FAMILY_MERGES:
        return None
    chance = _Similarities.from_tokens(values, _shuffle_tokens(values, tokens, mask), mask)
    best_pairs = None
    best_score = 0
    for threshold in FAMILY_JACCARD_THRESHOLDS:
        pairs = similarities.select_pairs(threshold)
        components = find_components(values.graph_count, pairs)
        sizes = np.bincount(components)
        merge_count = (sizes[sizes <= max_size] - 1).sum()
        relaxed = RELAXATION * threshold
        relaxed_count = similarities.count_merges(relaxed) - chance.count_merges(relaxed)
        expected_count = max(relaxed_count, similarities.count_merges(threshold))
        chance_count = chance.count_merges(threshold)
        # Shuffling makes every graph independent, whereas only the families can be merged by chance.
        false_count = chance_count * max(MIN_CHANCE_SCALE, len(sizes) / values.graph_count)
        if (
            merge_count >= max(MIN_FAMILY_MERGES, MIN_STABLE_SHARE * expected_count)
            and false_count <= MAX_FALSE_DISCOVERY_RATE * merge_count
            and merge_count - chance_count > best_score
        ):
            is_in_family = sizes[components[pairs.first]] <= max_size
            best_pairs = GraphPairs(pairs.first[is_in_family], pairs.second[is_in_family])
            best_score = merge_count - chance_count
    return best_pairs


def _shuffle_tokens(values: GraphValues, tokens: Hashes, mask: Bools) -> Hashes:
    """Permute the `tokens` in `mask` within each attribute, which makes the attributes independent."""
    random_keys = np.random.default_rng(0).random(len(tokens))
    shuffled = np.empty_like(tokens)
    shuffled[np.lexsort((mask, values.attribute))] = tokens[np.lexsort((random_keys, mask, values.attribute))]
    return shuffled


def _flag_identifiers(anonymised: AnonymisedGraphs, literals: LiteralValues) -> Bools:
    """Flag the triples of predicates whose objects are non-numeric literals that rarely recur."""
    graphs = anonymised.graphs
    is_identifier = (literals.is_text | literals.is_time) & (anonymised.graph_frequencies == 1)
    identifier_counts = np.bincount(graphs.p, is_identifier[graphs.o], len(graphs.terms))
    triple_counts = np.bincount(graphs.p, minlength=len(graphs.terms))
    return (identifier_counts >= MIN_IDENTIFIER_UNIQUENESS * triple_counts)[graphs.p]
