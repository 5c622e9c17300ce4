"""Collects the texts of each graph, weighted by their role: strings, labels and local names."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import polars as pl

from kgstore._utils.arrays import Bools, Floats, Ints, find_unique, group_by_key
from kgstore._utils.hashing import combine_hashes
from kgstore.embedders.features.term_texts import get_lexical_forms, split_local_names
from kgstore.graphs.terms import Terms
from kgstore.rdf.vocabulary import KG

from .roles import Roles
from .root_depths import MAX_DEPTH, compute_root_depths

# The factor on a text's count for each hop from the root. A weight is the square root of a count.
HOP_DECAY = 0.25
# The count of a class or concept. It is small because the term and its ancestors are features already.
CONCEPT_COUNT = 0.25
# A string that parses as a value is text only if it may be an identifier, such as a telephone number.
_LONG_NUMBER_PATTERN = r'^"\+?[0-9]{7,}"'


class Texts:
    """One row per occurrence of a text in a graph.

    texts: the text of each distinct term. `index` maps the rows to it.
    triple: a source triple.
    count: the fractional count, which falls with the distance from the root and the number of sibling texts.
    is_concept: whether the text names a class or a concept.
    is_unique_name: whether the text is the local name of an individual that does not recur.
    shared_labels: the label of each concept and recurring name, by term, for a model to store.
    """

    def __init__(self, roles: Roles, stored_labels: Mapping[str, str]) -> None:
        self.roles = roles
        graphs = roles.graphs
        terms = graphs.terms
        nodes = graphs.nodes
        is_string = roles.values.is_text & ~terms.text.str.ends_with("#boolean>").to_numpy()
        is_string &= np.isnan(roles.values.value) | terms.text.str.contains(_LONG_NUMBER_PATTERN).to_numpy()
        string_rows = np.flatnonzero(is_string[graphs.o])

        # A node with strings is described by them. Other IRIs are read by their label or local name.
        is_named = ~(terms.is_value | terms.is_built_in)[nodes.term] & ~graphs.is_anonymous
        is_named &= ~terms.text.str.starts_with(f"<{KG}").to_numpy()[nodes.term]
        is_named[nodes.source[string_rows]] = False
        is_subject = np.bincount(nodes.source, minlength=len(is_named)) > 0
        is_shared = roles.is_concept | roles.is_name
        used_terms = find_unique(np.append(graphs.o[string_rows], nodes.term[is_named]))
        used = terms.take(used_terms)
        labels = self._look_up_labels(used, stored_labels)
        names = split_local_names(used)
        # Candidate texts: lexical forms and labels first, then local names at an offset of `len(used)`.
        candidates = pl.concat([get_lexical_forms(used.text).fill_null(labels), names])

        named = np.flatnonzero(is_named)
        used_index = np.searchsorted(used_terms, nodes.term[named])
        # A subject's labels are among its triples. The source's would undo the deletion of one from a graph.
        has_label = labels.is_not_null().to_numpy()[used_index] & ~is_subject[named]
        is_numbered = names.str.contains("[0-9]$").fill_null(False).to_numpy()[used_index]
        has_name = names.is_not_null().to_numpy()[used_index] & (is_shared[named] | ~is_numbered)
        is_read = has_label | has_name
        stored = find_unique(used_index[has_label & is_shared[named]])
        self.shared_labels = dict(zip(used.text.gather(stored), labels.gather(stored), strict=True))
        named = named[is_read]
        has_label = has_label[is_read]

        candidate = np.append(
            np.searchsorted(used_terms, graphs.o[string_rows]), used_index[is_read] + len(used) * ~has_label
        )
        distinct, self.index = np.unique(candidate, return_inverse=True)
        self.texts = candidates.gather(distinct)
        self.triple = np.append(string_rows, graphs.node_triples[named])
        string_flags = np.zeros(len(string_rows), bool)
        self.is_concept: Bools = np.append(string_flags, roles.is_concept[named])
        self.is_unique_name: Bools = np.append(string_flags, ~has_label & ~is_shared[named])
        self._string_rows = string_rows
        self._named = named

    @cached_property
    def graph(self) -> Ints:
        return self.roles.graphs.graph[self.triple]

    @cached_property
    def count(self) -> Floats:
        graphs = self.roles.graphs
        nodes = graphs.nodes
        depths = compute_root_depths(graphs)
        # A class has no depth of its own, and a node's predicate is the lowest hash among its triples'.
        depths[nodes.target[graphs.is_typing]] = 0
        predicates = graphs.terms.hashes[graphs.p]
        node_predicates = np.full(len(depths), np.iinfo(np.uint64).max, np.uint64)
        np.minimum.at(node_predicates, nodes.target, predicates)
        depth = np.append(depths[nodes.source[self._string_rows]], depths[self._named])
        predicate = np.append(predicates[self._string_rows], node_predicates[self._named])
        siblings = group_by_key(combine_hashes(predicate, self.graph, depth))[1]
        # Hops count from a graph's nearest text other than a concept, since a root may have none of its own.
        min_depth = np.full(len(graphs), MAX_DEPTH)
        np.minimum.at(min_depth, self.graph[~self.is_concept], depth[~self.is_concept])
        hops = np.where(self.is_concept, depth, depth - min_depth[self.graph])
        count = HOP_DECAY**hops / np.sqrt(np.bincount(siblings)[siblings])
        return np.where(self.is_concept, CONCEPT_COUNT * count, count)

    def compute_own_shares(self) -> Floats:
        """Return, per graph, the share of its texts' counts that is not from classes and concepts."""
        graph_count = len(self.roles.graphs)
        total = np.bincount(self.graph, self.count, graph_count)
        return np.bincount(self.graph, self.count * ~self.is_concept, graph_count) / np.maximum(total, 1e-30)

    def _look_up_labels(self, terms: Terms, stored_labels: Mapping[str, str]) -> pl.Series:
        """Prefer the model's labels, so that new graphs need not be read with the ontology."""
        labels = self.roles.graphs.labels.get_preferred(terms.text)
        if not stored_labels:
            return labels
        return pl.Series(map(stored_labels.get, terms.text.to_list()), dtype=pl.String).fill_null(labels)
