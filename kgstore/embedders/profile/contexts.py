"""Computes the contexts that qualify a node's values, such as the sensor and the unit of a measurement."""

import numpy as np

from kgstore._utils.arrays import Bools, Ints
from kgstore._utils.hashing import Hashes, combine_hashes, hash_multisets
from kgstore.embedders.features.expansion import Expansion
from kgstore.graphs.graphset import GraphSet

MAX_ANCHORS = 4
# The deepest nesting of blank nodes through which an anchor reaches a value.
MAX_NESTING = 4
# The weight of the less informative context. One of several measurements is ambiguous without its anchors.
# The only value of its kind in a graph, such as a person's age, is nearly independent of them.
MINOR_WEIGHT = 0.3


class Contexts:
    """The weighted contexts of each node. An anchor links a node to a recurring name or category, and is:

    - the node's own name, if that recurs. The node then has no other anchor;
    - a link to such a term, if it is the node's only link with that predicate, as a measurement's sensor is;
    - a link from such a term, if it is the only one with that predicate;
    - an anchor of the node's parent, if the node is its only child under that predicate, as a result is;
    - a link to a blank node that only describes its parent, as in `:code [ :text "pulse" ]`.

    joint_hash: per node, a hash of its anchors without those of nested blank nodes, if it has several;
        otherwise 0.
    expansion: per node, its type signature, its anchors and their joint hash.
    """

    def __init__(
        self,
        graphs: GraphSet,
        signatures: Hashes,
        is_known: Bools,
        has_code: Bools,
        is_one_of_many: Bools,
        *,
        follows_blank_nodes: bool = False,
    ) -> None:
        """Compute the anchors and their weights.

        is_known: flags the nodes that are recurring names, concepts or categories.
        has_code: flags the triples whose literal acts as such a name, such as a sensor number.
        is_one_of_many: flags the nodes of which a graph usually has several, such as measurements.
        follows_blank_nodes: pass anchors up and down nested blank nodes. Models saved by 0.2.0 do not.
        """
        node_count = len(is_known)
        owner, anchor = _find_anchors(graphs, is_known, has_code, follows_blank_nodes=False)
        has_joint = np.bincount(owner, minlength=node_count) > 1
        self.joint_hash = np.where(has_joint, hash_multisets(anchor, owner, node_count), np.uint64(0))
        terms = graphs.terms
        if follows_blank_nodes and (terms.is_blank[graphs.s] & terms.is_value[graphs.o]).any():
            owner, anchor = _find_anchors(graphs, is_known, has_code, follows_blank_nodes=True)
        anchor_counts = np.bincount(owner, minlength=node_count)
        has_joint = anchor_counts > 1
        joint_nodes = np.flatnonzero(has_joint)
        joint_hash = hash_multisets(anchor, owner, node_count)
        signature_weight = np.where(is_one_of_many & (anchor_counts > 0), MINOR_WEIGHT, 1)
        total_anchor_weight = np.where(is_one_of_many, 1, MINOR_WEIGHT) * (anchor_counts > 0)
        norm = np.hypot(signature_weight, total_anchor_weight)
        anchor_weight = total_anchor_weight / norm / np.sqrt(np.maximum(anchor_counts + has_joint, 1))
        self.expansion = Expansion.from_entries(
            [
                (np.arange(node_count), signatures, signature_weight / norm),
                (owner, anchor, anchor_weight[owner]),
                (joint_nodes, joint_hash[joint_nodes], anchor_weight[joint_nodes]),
            ],
            node_count,
        )


def _find_anchors(
    graphs: GraphSet, is_known: Bools, has_code: Bools, follows_blank_nodes: bool
) -> tuple[Ints, Hashes]:
    """Return the node index and the hash of every anchor."""
    nodes = graphs.nodes
    hashes = graphs.terms.hashes
    links = np.flatnonzero(~graphs.is_typing)
    source = nodes.source[links]
    target = nodes.target[links]
    predicate = graphs.p[links]
    # Triples are sorted by subject and predicate, so links that share both are adjacent.
    is_run_start = np.append(True, (np.diff(source) != 0) | (np.diff(predicate) != 0))[: len(links)]
    is_only_object = is_run_start & np.roll(is_run_start, -1)

    outgoing = np.flatnonzero(is_only_object & (is_known[target] | has_code[links]) & ~is_known[source])
    incoming = np.flatnonzero(is_known[source] & ~is_known[target])
    incoming = incoming[_is_unique(target[incoming] * len(hashes) + predicate[incoming])]
    named = np.flatnonzero(is_known)
    owner = np.concatenate([named, source[outgoing], target[incoming]])
    anchor = np.concatenate(
        [
            hashes[nodes.term[named]],
            combine_hashes(hashes[predicate[outgoing]], hashes[nodes.term[target[outgoing]]]),
            combine_hashes(hashes[nodes.term[source[incoming]]], hashes[predicate[incoming]]),
        ]
    )

    is_child = is_only_object & ~is_known[source] & ~is_known[target]
    children = np.flatnonzero(is_child & ~graphs.terms.is_value[graphs.o[links]])
    children = links[children]
    nested = children[graphs.terms.is_blank[graphs.o[children]] & follows_blank_nodes]
    if len(nested):
        described, description = _find_descriptions(graphs, is_known, nested)
        owner = np.append(owner, described)
        anchor = np.append(anchor, description)
    owner, anchor = _limit_anchors(owner, anchor)
    parts = [(owner, anchor)]
    for rows in [children, *[nested] * (MAX_NESTING - 1 if len(nested) else 0)]:
        parent_anchors = Expansion.from_entries([(owner, anchor, np.ones(len(owner)))], len(is_known))
        child, anchor, _ = parent_anchors.expand(nodes.source[rows])
        owner = nodes.target[rows[child]]
        parts.append((owner, anchor))
        if len(nested):  # a node with several parents must not multiply the anchors at each level
            owner, anchor = _limit_anchors(owner, anchor)
    return _limit_anchors(*map(np.concatenate, zip(*parts, strict=True)))


def _find_descriptions(graphs: GraphSet, is_known: Bools, nested: Ints) -> tuple[Ints, Hashes]:
    """Return an anchor for each of the `nested` links that leads to known terms and to no other literal."""
    nodes = graphs.nodes
    hashes = graphs.terms.hashes
    node_count = len(is_known)
    known = np.flatnonzero(is_known[nodes.target] & ~graphs.is_typing)
    links = combine_hashes(hashes[graphs.p[known]], hashes[graphs.o[known]])
    direct = hash_multisets(links, nodes.source[known], node_count)
    has_value = np.zeros(node_count, bool)
    has_value[nodes.source[graphs.terms.is_value[graphs.o] & ~is_known[nodes.target]]] = True
    source = nodes.source[nested]
    target = nodes.target[nested]
    description = direct
    for _ in range(MAX_NESTING - 1):
        has_description = description[target] > 0
        description = direct + hash_multisets(
            description[target[has_description]], source[has_description], node_count
        )
        has_value[source[has_value[target]]] = True
    is_description = (description[target] > 0) & ~has_value[target]
    anchor = combine_hashes(hashes[graphs.p[nested]], description[target])
    return source[is_description], anchor[is_description]


def _is_unique(keys: Ints) -> Bools:
    _, group, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return counts[group] == 1


def _limit_anchors(owner: Ints, anchor: Hashes) -> tuple[Ints, Hashes]:
    """Keep each owner's `MAX_ANCHORS` lowest hashes, which bounds the number of features per value."""
    order = np.lexsort((anchor, owner))
    index_in_owner = np.arange(len(order)) - np.searchsorted(owner[order], owner[order])
    rows = order[index_in_owner < MAX_ANCHORS]
    return owner[rows], anchor[rows]
