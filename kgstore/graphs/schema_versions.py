"""Merges the schemas of several graphs into one hierarchy that preserves their differences.

Parent links affect only distances, so all are included. Equivalent terms are merged into one term, so an
equivalence or a cycle must not apply to a version in which those terms are distinct.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence

import polars as pl

from kgstore._utils.hashing import hash_text
from kgstore.rdf import vocabulary as v
from kgstore.rdf.ntriples import SPO, bracket, unbracket
from kgstore.schema.axioms import EQUIVALENCE_RELATIONS, PARENT_RELATIONS, Statement, has_predicate
from kgstore.schema.hierarchy import Hierarchy
from kgstore.schema.owl_expressions import OPERATORS
from kgstore.schema.reachability import find_reachable

from .terms import Terms

EquivalenceGroup = tuple[str, ...]
"""A set of equivalent terms."""
QuadReader = Callable[[Sequence[str]], Iterable[pl.DataFrame]]
_BUILT_IN_PATTERN = "^<(" + "|".join(map(pl.escape_regex, (*v.BUILT_IN, v.SKOS))) + ")"


def merge_hierarchies(parts: Sequence[tuple[Hierarchy, Terms]]) -> Hierarchy:
    """Merge the hierarchies of several GraphSets. `parts` has the hierarchy and the terms of each."""
    first = parts[0][0]
    others = {id(hierarchy): hierarchy for hierarchy, _ in parts if hierarchy is not first}
    if not others:
        return first
    union = first.with_statements(row for other in others.values() for row in other.statements)
    members = frozenset(term for group in union.equivalence_groups for term in group)
    if not members:
        return union
    disputed = set()
    for hierarchy, terms in parts:
        if hierarchy is union:
            continue
        known_members = members & (hierarchy.classes | hierarchy.properties | hierarchy.related_terms)
        known_members = known_members.union(terms.get_iris(terms.flag_iris(members).nonzero()[0]))
        disputed |= _find_split_groups(known_members, hierarchy, union)
    if not disputed:
        return union
    shared = set(first.statements).intersection(*(other.statements for other in others.values()))
    return separate_groups(union, disputed, shared)


def separate_groups(
    hierarchy: Hierarchy, groups: Collection[EquivalenceGroup], preserved: Collection[Statement] = ()
) -> Hierarchy:
    """Return `hierarchy` with the terms of each of `groups` as siblings instead of equivalents.

    preserved: statements that remain, even within a group.
    """
    parent_of: dict[str, str] = {}
    for group in groups:
        parent_of |= dict.fromkeys(group, f"{v.DISPUTED}{hash_text(*group):016x}")
    statements = [
        (term, v.BROADER, parent) for term, parent in parent_of.items() if term in hierarchy.related_terms
    ]
    if not statements:
        return hierarchy
    for s, p, o in hierarchy.statements:
        is_link = p in (*PARENT_RELATIONS, *EQUIVALENCE_RELATIONS) and s in parent_of
        if not is_link or parent_of[s] != parent_of.get(o) or (s, p, o) in preserved:
            statements.append((s, p, o))
        elif p in (v.SUBCLASS, v.EQUIVALENT_CLASS):
            statements += [(term, v.TYPE, v.OWL + "Class") for term in (s, o)]
        elif p in (v.SUBPROPERTY, v.EQUIVALENT_PROPERTY):
            statements += [(term, v.TYPE, v.RDF + "Property") for term in (s, o)]
        if is_link and p in PARENT_RELATIONS and parent_of[s] != parent_of.get(o):
            statements.append((parent_of[s], v.BROADER, o))
    return Hierarchy().with_statements(statements)


def reconcile_hierarchy(hierarchy: Hierarchy, quads: pl.DataFrame) -> Hierarchy:
    """Remove the equivalences from `hierarchy` on which the graphs in `quads` disagree."""
    links = quads.filter(has_predicate(get_linking_predicates(hierarchy)))
    if links.is_empty():
        return hierarchy
    conflicts = EquivalenceConflicts(
        hierarchy,
        links,
        quads["g"].unique().to_list(),
        lambda graphs: [quads.filter(pl.col("g").is_in(graphs))],
        Hierarchy(),
    )
    return separate_groups(hierarchy, conflicts.disputed, conflicts.shared)


def get_linking_predicates(hierarchy: Hierarchy) -> list[str]:
    """Return the predicates with which a graph can make terms equivalent."""
    aliases = [iri for iri, role in hierarchy.roles if role != v.TYPE]
    return [*PARENT_RELATIONS, *EQUIVALENCE_RELATIONS, v.NARROWER, v.INVERSE, *OPERATORS, *aliases]


class EquivalenceConflicts:
    """Finds the equivalences on which the graphs of a collection disagree.

    A graph with schema triples is either an ontology, which applies to all graphs, or a version, whose schema
    applies only to itself.

    hierarchy: the union of all schema statements of the source.
    links: the collection's quads whose predicate is in `get_linking_predicates`.
    graphs: the names of all its graphs, as terms.
    read_quads: returns the quads of a subset of those graphs, in one or more tables.
    ontology: a user-supplied hierarchy that applies to all graphs.

    disputed: the equivalence groups whose terms must remain distinct.
    shared: the statements within those groups that apply to all graphs.
    """

    def __init__(
        self,
        hierarchy: Hierarchy,
        links: pl.DataFrame,
        graphs: Sequence[str],
        read_quads: QuadReader,
        ontology: Hierarchy,
    ) -> None:
        self.disputed: set[EquivalenceGroup] = set()
        self.shared: set[Statement] = set()
        self._hierarchy = hierarchy
        self._graphs = graphs
        self._read_quads = read_quads
        self._ontology = ontology
        self._members = [bracket(term) for group in hierarchy.equivalence_groups for term in group]
        has_member = pl.col("s").is_in(self._members) | pl.col("o").is_in(self._members)
        if len(graphs) > 1 and (schema_graphs := links.filter(has_member)["g"].unique().sort().to_list()):
            self._find_conflicts(pl.concat(read_quads(schema_graphs)))

    def _find_conflicts(self, schema_quads: pl.DataFrame) -> None:
        hierarchy = self._hierarchy
        subjects, term_usage, data_graphs = self._scan_graphs(schema_quads)
        versions = self._find_versions(schema_quads, subjects, data_graphs)
        is_link = has_predicate(get_linking_predicates(hierarchy))
        # Only ontologies with parent links are analysed, which skips the many graphs of `owl:sameAs` links.
        ordering_graphs = set(schema_quads.filter(is_link & ~has_predicate(EQUIVALENCE_RELATIONS))["g"])
        roles = Hierarchy((iri, v.ACTS_AS, role) for iri, role in hierarchy.roles).to_triples()
        per_graph = {
            str(graph): self._select_group_links(
                Hierarchy.from_triples(pl.concat([quads.select(SPO), roles]))
            )
            for (graph,), quads in schema_quads.filter(
                pl.col("g").is_in(versions | ordering_graphs)
            ).group_by("g")
        }
        ontology = self._select_group_links(self._ontology)
        version_links = {row for graph in versions for row in per_graph[graph]}
        ontology_links = {row for graph in per_graph.keys() - versions for row in per_graph[graph]}
        shared = (self._select_group_links(hierarchy) - version_links) | ontology_links | ontology
        for statements in set(map(frozenset, per_graph.values())):
            local_hierarchy = Hierarchy(statements | ontology)
            ordered = [
                row
                for row in statements
                if local_hierarchy.canonical(row[0]) != local_hierarchy.canonical(row[2])
            ]
            self.disputed |= {hierarchy.equivalents(s) for s, _, _ in ordered}
        shared = {row for row in shared if hierarchy.equivalents(row[0]) not in self.disputed} | ontology
        self.disputed |= self._find_usage_conflicts(
            term_usage, {graph: per_graph[graph] for graph in versions}, shared
        )
        self.shared = shared

    def _select_group_links(self, hierarchy: Hierarchy) -> set[Statement]:
        canonical = self._hierarchy.canonical
        links = (row for row in hierarchy.statements if row[1] in (*PARENT_RELATIONS, *EQUIVALENCE_RELATIONS))
        return {(s, p, o) for s, p, o in links if canonical(s) == canonical(o)}

    def _scan_graphs(self, schema_quads: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame, set[str]]:
        """Find which graphs describe subjects of `schema_quads`, use equivalent terms, and have data."""
        schema_subjects = schema_quads["s"].unique().implode()
        subjects = []
        term_usage = []
        data_graphs: set[str] = set()
        for quads in self._read_quads(self._graphs):
            data = quads.filter(self._is_data)
            data_graphs.update(data["g"].unique())
            subjects.append(quads.filter(pl.col("s").is_in(schema_subjects)).select("g", "s").unique())
            terms = pl.concat(quads.select("g", term=column) for column in SPO)
            term_usage.append(terms.filter(pl.col("term").is_in(self._members)).unique())
        return pl.concat(subjects), pl.concat(term_usage), data_graphs

    @property
    def _is_data(self) -> pl.Expr:
        """Whether a triple uses a term from outside RDF, RDFS, OWL and SKOS as its predicate or type."""
        term = pl.when(has_predicate([v.TYPE])).then("o").otherwise("p")
        return ~term.str.contains(_BUILT_IN_PATTERN) & ~has_predicate(get_linking_predicates(self._hierarchy))

    def _find_versions(
        self, schema_quads: pl.DataFrame, subjects: pl.DataFrame, data_graphs: set[str]
    ) -> set[str]:
        """Return the graphs whose schema applies only to themselves.

        A graph with data is a version if other graphs also describe at least half of its subjects. A graph
        without data is a version if no graph has data, or if its name differs only in numbers from that of a
        graph with data, as v3 does from v1.
        """
        repeated = subjects.filter(pl.len().over("s") > 1)["s"].implode()
        described = schema_quads.filter(self._is_data, pl.col("s").str.contains("^<")).select("g", "s")
        shares = described.unique().group_by("g").agg(share=pl.col("s").is_in(repeated).mean())
        name_patterns = set(map(_mask_numbers, data_graphs))
        schema_only_graphs = set(schema_quads["g"]) - data_graphs
        overlapping = set(shares.filter(pl.col("share") >= 0.5)["g"])
        return overlapping | {
            graph for graph in schema_only_graphs if not data_graphs or _mask_numbers(graph) in name_patterns
        }

    def _find_usage_conflicts(
        self, term_usage: pl.DataFrame, versions: dict[str, set[Statement]], shared: set[Statement]
    ) -> set[EquivalenceGroup]:
        """Return the groups with two terms that occur in graphs that do not assert their equivalence."""
        union = self._hierarchy
        common = Hierarchy(shared)
        asserting_graphs: defaultdict[str, set[str]] = defaultdict(set)
        for graph, statements in versions.items():
            neighbours: defaultdict[str, set[str]] = defaultdict(set)
            for s, _, o in statements:
                neighbours[common.canonical(s)].add(common.canonical(o))
                neighbours[common.canonical(o)].add(common.canonical(s))
            for group in {union.equivalents(term) for term in neighbours}:
                names = set(map(common.canonical, group))
                if names <= find_reachable({min(names)}, neighbours):
                    asserting_graphs[group[0]].add(graph)
        rows = term_usage.select("g", unbracket(pl.col("term"))).iter_rows()
        unmerged_terms = {
            term for graph, term in rows if graph not in asserting_graphs[union.canonical(term)]
        }
        return _find_split_groups(unmerged_terms, common, union)


def _find_split_groups(terms: Iterable[str], local: Hierarchy, union: Hierarchy) -> set[EquivalenceGroup]:
    """Return the equivalence groups of `union` in which `local` distinguishes some of `terms`."""
    names = defaultdict(set)
    for term in terms:
        names[union.canonical(term)].add(local.canonical(term))
    return {union.equivalents(term) for term, canonical_terms in names.items() if len(canonical_terms) > 1}


def _mask_numbers(graph: str) -> str:
    return re.sub(r"\d+([.\-_]\d+)*", "0", graph)
