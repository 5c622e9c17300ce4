"""Statistics of a collection of graphs: its classes, its predicates per class and its values per context."""

from functools import cached_property

import numpy as np
import polars as pl

from kgstore._utils.arrays import Bools
from kgstore._utils.hashing import Hashes, combine_hashes, hash_multisets
from kgstore.embedders.profile.contexts import Contexts
from kgstore.graphs.graphset import GraphSet
from kgstore.rdf.literals import LiteralValues, parse_literal_values

# The minimum number of graphs from which a distribution is estimated.
MIN_SAMPLE_SIZE = 10


class CollectionStatistics:
    """Lazily computed tables. Columns `graph`, `row` and `node` are indices into `graphs`.

    `signature` and `context` are hashes of terms, so they can be compared between collections.
    """

    def __init__(self, graphs: GraphSet) -> None:
        self.graphs = graphs

    @cached_property
    def literals(self) -> LiteralValues:
        return parse_literal_values(self.graphs.terms.text)

    @cached_property
    def is_number(self) -> Bools:
        """For each term, whether it parses as a number or a time."""
        return ~np.isnan(self.literals.value)

    @cached_property
    def has_named_class(self) -> Bools:
        """For each triple, whether it is a type triple whose object is not a blank node."""
        return self.graphs.is_typing & ~self.graphs.terms.is_blank[self.graphs.o]

    @cached_property
    def class_hashes(self) -> Hashes:
        """For each node, a hash of its named classes; 0 if it has none."""
        graphs = self.graphs
        typing = self.has_named_class
        classes = graphs.terms.hashes[graphs.o[typing]]
        return hash_multisets(classes, graphs.nodes.source[typing], len(graphs.nodes.term))

    @cached_property
    def is_root(self) -> Bools:
        """For each node, whether its IRI is the name of its graph."""
        nodes = self.graphs.nodes
        return nodes.term == self.graphs.terms.get_ids(self.graphs.names)[nodes.graph]

    @cached_property
    def is_top_level(self) -> Bools:
        """For each node, whether it is a root or has no incoming triple."""
        nodes = self.graphs.nodes
        return self.is_root | (np.bincount(nodes.target, minlength=len(nodes.term)) == 0)

    @cached_property
    def is_local(self) -> Bools:
        """For each triple, False if it describes a linked resource that other graphs describe too.

        The label of a tag follows from the link to the tag, so it is no independent observation.
        """
        graphs = self.graphs
        nodes = self.graphs.nodes
        triple_counts = pl.DataFrame({"s": graphs.s, "p": graphs.p, "o": graphs.o}).select(
            pl.len().over("s", "p", "o")
        )
        is_subject = np.bincount(nodes.source, minlength=len(nodes.term)) > 0
        description_counts = np.bincount(nodes.term[is_subject], minlength=len(graphs.terms))[graphs.s]
        is_shared = (description_counts > 1) & (triple_counts.to_series().to_numpy() == description_counts)
        return ~is_shared | self.is_top_level[nodes.source] | graphs.terms.is_blank[graphs.s]

    @cached_property
    def term_counts(self) -> pl.DataFrame:
        """A row for each class of each graph, and for each predicate other than `rdf:type`.

        The columns are `graph`, `term`, `is_class`, `count`, `local_count` (see `is_local`), `is_top_level`,
        `row` (the first triple) and `graph_count` (the graphs that use the term).
        """
        graphs = self.graphs
        triples = pl.DataFrame(
            {
                "graph": graphs.graph,
                "row": np.arange(len(graphs.p)),
                "is_local": self.is_local,
                "is_top_level": self.is_top_level[graphs.nodes.source],
            }
        )
        predicates = triples.with_columns(term=graphs.p, is_class=False).filter(~graphs.is_typing)
        classes = triples.with_columns(term=graphs.o, is_class=True).filter(self.has_named_class)
        return (
            pl.concat([predicates, classes])
            .group_by("graph", "term", "is_class", maintain_order=True)
            .agg(pl.min("row"), pl.any("is_top_level"), count=pl.len(), local_count=pl.sum("is_local"))
            .with_columns(graph_count=pl.len().over("term", "is_class"))
        )

    @cached_property
    def instances(self) -> pl.DataFrame:
        """A row of `graph`, `node` and `signature` for each subject.

        The signature is the hash of the subject's classes or, if it has none, of its predicates.
        """
        graphs = self.graphs
        nodes = self.graphs.nodes
        signature = np.where(self.class_hashes != 0, self.class_hashes, self.predicate_hashes)
        table = pl.DataFrame(
            {"graph": nodes.graph, "node": np.arange(len(signature)), "signature": signature}
        )
        return table.filter(np.bincount(graphs.nodes.source, minlength=len(signature)) > 0)

    @cached_property
    def predicate_hashes(self) -> Hashes:
        """For each node, a hash of the set of its outgoing predicates."""
        graphs = self.graphs
        source = self.graphs.nodes.source
        is_first = (np.diff(source, prepend=-1) != 0) | (np.diff(graphs.p, prepend=-1) != 0)
        predicates = graphs.terms.hashes[graphs.p[is_first]]
        return hash_multisets(predicates, source[is_first], len(graphs.nodes.term))

    @cached_property
    def instance_predicates(self) -> pl.DataFrame:
        """`instances`, with a row for each distinct `predicate` and direction (`is_incoming`) of a node."""
        graphs = self.graphs
        links = pl.concat(
            pl.DataFrame({"node": node, "predicate": graphs.p}).with_columns(is_incoming=is_incoming)
            for node, is_incoming in ((graphs.nodes.source, False), (graphs.nodes.target, True))
        )
        return links.unique(maintain_order=True).join(self.instances, on="node", maintain_order="left")

    @cached_property
    def class_predicates(self) -> pl.DataFrame:
        """For each `signature`, `predicate` and `is_incoming`: the `count` among `instance_count` nodes."""
        totals = self.instances.group_by("signature").len("instance_count")
        counts = self.instance_predicates.group_by("signature", "predicate", "is_incoming").len("count")
        return counts.join(totals, on="signature").sort("signature", "predicate", "is_incoming")

    @cached_property
    def numeric_values(self) -> pl.DataFrame:
        """A row of `graph`, `row`, `value`, `predicate` and `context` for each value in each context.

        A context is the predicate with the subject's classes, or with a recurring name that the subject links
        to, such as a sensor. Numbers and times of one predicate get different values of `predicate`.
        """
        graphs = self.graphs
        nodes = self.graphs.nodes
        is_common = np.bincount(nodes.term, minlength=len(graphs.terms)) >= MIN_SAMPLE_SIZE
        contexts = Contexts(
            graphs,
            self.class_hashes,
            is_known=(is_common & ~self.is_number)[nodes.term],
            has_code=np.zeros(len(graphs.p), bool),
            is_one_of_many=np.ones(len(nodes.term), bool),
        )
        rows = np.flatnonzero(self.is_number[graphs.o])
        indices, context, _ = contexts.expansion.expand(nodes.source[rows])
        rows = rows[indices]
        predicate = combine_hashes(graphs.terms.hashes[graphs.p[rows]], self.literals.is_time[graphs.o[rows]])
        return pl.DataFrame(
            {
                "graph": graphs.graph[rows],
                "row": rows,
                "value": self.literals.value[graphs.o[rows]],
                "predicate": predicate,
                "context": combine_hashes(context, predicate),
            }
        )
