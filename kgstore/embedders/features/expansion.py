"""Term expansion: maps a term or a node to related weighted keys, such as its ancestors or its classes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import chain

import numpy as np

from kgstore._utils.arrays import Bools, Floats, Ints, compute_offsets, expand_groups
from kgstore._utils.hashing import Hashes, hash_multisets, hash_text
from kgstore.graphs.graphset import ANONYMOUS, GraphSet
from kgstore.rdf.ntriples import bracket
from kgstore.schema.hierarchy import Hierarchy

# The link features of a node use only this many of its nearest classes, ancestors included.
MAX_NODE_CLASSES = 32

Entries = tuple[Ints, Hashes, Floats]
"""The columns owner, key and weight."""


@dataclass(frozen=True)
class Expansion:
    """A list of weighted keys per owner, in CSR layout. An owner is a term, a node or a type signature."""

    offsets: Ints
    key: Hashes
    weight: Floats

    @classmethod
    def from_entries(cls, parts: Sequence[Entries], owner_count: int) -> Expansion:
        """Group the entries of `parts` by owner, preserving the order of each owner's keys."""
        owner, key, weight = (np.concatenate(column) for column in zip(*parts, strict=True))
        order = np.argsort(owner, kind="stable")
        return cls(compute_offsets(np.bincount(owner, minlength=owner_count)), key[order], weight[order])

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.offsets)

    @cached_property
    def squared_norms(self) -> Floats:
        """The sum of each owner's squared weights."""
        owner = np.repeat(np.arange(len(self.sizes)), self.sizes)
        return np.bincount(owner, self.weight**2, len(self.sizes)).astype(np.float64)

    def expand(self, owners: Ints) -> Entries:
        """Return all entries of `owners`. The result's owner column holds indices into `owners`."""
        index, entry = expand_groups(self.offsets, owners)
        return index, self.key[entry], self.weight[entry]


class Ancestors:
    """Up to `limit` nearest ancestors per term: `key[i]` is `steps[i]` levels above `term[i]`."""

    def __init__(self, graphs: GraphSet, limit: int) -> None:
        self._graphs = graphs
        self._limit = limit
        self.is_related = graphs.terms.flag_iris(graphs.hierarchy.related_terms)
        hierarchy_terms = np.flatnonzero(graphs.terms.flag_iris(graphs.hierarchy.ordered_terms))
        self._iris = graphs.terms.get_iris(hierarchy_terms)
        lookup = _build_ancestor_lookup(graphs.hierarchy, limit)
        ancestors = [lookup(iri) for iri in self._iris]
        self.term = np.repeat(hierarchy_terms, [len(keys) for keys, _ in ancestors])
        self.key = np.fromiter(chain.from_iterable(keys for keys, _ in ancestors), np.uint64)
        self.steps = np.fromiter(chain.from_iterable(steps for _, steps in ancestors), np.int64)

    def describe_keys(self) -> dict[int, str]:
        """Map each key to its ancestor's prefixed name."""
        graphs = self._graphs
        names = {
            name for iri in self._iris for name in graphs.hierarchy.get_ancestor_distances(iri, self._limit)
        }
        return {hash_text(bracket(name)): graphs.short(bracket(name)) for name in names}


@lru_cache(2)
def _build_ancestor_lookup(hierarchy: Hierarchy, limit: int) -> Callable[[str], tuple[list[int], list[int]]]:
    """Return a function from an IRI to its ancestors' hashes and distances, memoised across batches."""
    hash_iri = cache(lambda iri: hash_text(bracket(iri)))

    @cache
    def find_ancestors(iri: str) -> tuple[list[int], list[int]]:
        steps_by_ancestor = hierarchy.get_ancestor_distances(iri, limit)
        return list(map(hash_iri, steps_by_ancestor)), list(steps_by_ancestor.values())

    return find_ancestors


class TypeSignatures:
    """Groups the nodes that are equal when the names of individuals are ignored.

    A class, and any term flagged in `is_signature_term`, is its own signature. The signature of any other
    node is the set of its classes.

    node_indices: each node's signature, as an index into `key`.
    key: each signature's hash.
    expansion: per signature, its terms and their entries in `term_expansion`.
    """

    def __init__(self, graphs: GraphSet, is_signature_term: Bools, term_expansion: Expansion) -> None:
        self._graphs = graphs
        nodes = graphs.nodes
        hashes = graphs.terms.hashes
        is_signature = is_signature_term[nodes.term]
        is_signature[nodes.target[graphs.is_typing]] = True
        is_signature &= ~graphs.terms.is_blank[nodes.term]

        type_rows = np.flatnonzero(
            graphs.is_typing & ~is_signature[nodes.source] & is_signature[nodes.target]
        )
        typed_node = nodes.source[type_rows]
        class_term = graphs.o[type_rows]
        keys = hash_multisets(hashes[class_term], typed_node, len(is_signature)) + np.uint64(ANONYMOUS)
        keys[is_signature] = hashes[nodes.term[is_signature]]
        self.key, self.node_indices = np.unique(keys, return_inverse=True)

        # All nodes of a signature have the same terms, so one representative node supplies them.
        representative = np.zeros(len(self.key), np.int64)
        representative[self.node_indices] = np.arange(len(self.node_indices))
        is_representative = representative[self.node_indices[typed_node]] == typed_node
        term_signatures = np.flatnonzero(is_signature[representative])
        self._signature = np.concatenate([self.node_indices[typed_node[is_representative]], term_signatures])
        self._term = np.concatenate(
            [class_term[is_representative], nodes.term[representative[term_signatures]]]
        )
        self.expansion = self._build_expansion(term_expansion)

    @cached_property
    def node_keys(self) -> Hashes:
        """The hash of each node's signature."""
        return self.key[self.node_indices]

    def describe_keys(self) -> dict[int, str]:
        """Map the hash of each signature and each term to its text, such as `[a :Cat]` and `:Cat`."""
        graphs = self._graphs
        term_names = [graphs.short(term) for term in graphs.terms.text]
        classes: dict[int, list[str]] = {ANONYMOUS: []}
        for signature, term in zip(self._signature.tolist(), self._term.tolist(), strict=True):
            classes.setdefault(int(self.key[signature]), []).append(term_names[term])
        texts = {key: f"[a {', '.join(sorted(names))}]" if names else "[]" for key, names in classes.items()}
        return texts | dict(zip(graphs.terms.hashes.tolist(), term_names, strict=True))

    def _build_expansion(self, term_expansion: Expansion) -> Expansion:
        index, entry = expand_groups(term_expansion.offsets, self._term)
        entry_rank = 1 + entry - term_expansion.offsets[self._term][index]
        owner = np.concatenate([self._signature, self._signature[index]])
        key = np.concatenate([self._graphs.terms.hashes[self._term], term_expansion.key[entry]])
        weight = np.concatenate([np.ones(len(self._term)), term_expansion.weight[entry]])
        rank = np.concatenate([np.zeros(len(self._term), np.int64), entry_rank])
        # A single term's list has no duplicates, so only the other signatures need sorting.
        term_counts = np.bincount(self._signature, minlength=len(self.key))
        entry_counts = np.bincount(owner, minlength=len(self.key))
        is_simple = ((term_counts == 1) & (entry_counts <= MAX_NODE_CLASSES))[owner]
        others = np.flatnonzero(~is_simple)
        nearest = others[_select_nearest_distinct(owner[others], key[others], rank[others])]
        rows = np.append(np.flatnonzero(is_simple), nearest)
        return Expansion.from_entries([(owner[rows], key[rows], weight[rows])], len(self.key))


def _select_nearest_distinct(owner: Ints, key: Hashes, rank: Ints) -> Ints:
    """Return the rows of each owner's `MAX_NODE_CLASSES` distinct keys of lowest `rank`."""
    by_key = np.lexsort((rank, key, owner))
    is_duplicate = (np.diff(owner[by_key]) == 0) & (np.diff(key[by_key]) == 0)
    unique_rows = np.delete(by_key, np.flatnonzero(is_duplicate) + 1)
    by_rank = unique_rows[np.lexsort((rank[unique_rows], owner[unique_rows]))]
    index_in_owner = np.arange(len(by_rank)) - np.searchsorted(owner[by_rank], owner[by_rank])
    return by_rank[index_in_owner < MAX_NODE_CLASSES]
