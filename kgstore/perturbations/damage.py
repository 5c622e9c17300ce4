"""Generates damaged copies of graphs, for the experiment `retrieval`.

A copy simulates a similar graph outside the collection: it shares a subgraph with its original, includes
subgraphs of other graphs (donors), and has none of the IRIs that are unique to the original. Python samples
the subgraphs and values, and the updates in queries/damage apply the edits.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from random import Random
from typing import Any

import numpy as np
import pyoxigraph as ox

from kgstore._utils.arrays import Bools, Floats
from kgstore._utils.hashing import hash_text
from kgstore.errors import KgstoreError
from kgstore.graphs.graphset import GraphSet
from kgstore.rdf import sparql
from kgstore.rdf import vocabulary as v
from kgstore.rdf.templates import read_query

from .base import generate_iri, strip_prefixes
from .literal_noise import TextRewriter, ValueShifter
from .recurring_terms import flag_one_off_names
from .scratch_store import check_series_size, parse_dumps
from .scripts import Script, ScriptFunctions
from .subgraphs import SubgraphSampler, Triple

DAMAGE_LEVELS = (0.2, 0.4, 0.6, 0.8)
# A copy has many donors, so that none of them is as near to it as its original.
DONOR_COUNT = 8
# The mean ratio of inserted to deleted triples. It varies per copy, so that size does not identify a graph.
INSERTION_RATIO = 2
_DAMAGE_FILES = ("1-lose.ru", "2-borrow.ru", "3-lift.ru", "4-shift.ru")
_RENAME_FILE = "5-rename.ru"


@dataclass(frozen=True)
class DamageInput:
    """The graphs to copy, with per-term data.

    is_recurring: whether the term occurs in two different graphs.
    values: the term's number or time, or NaN.
    """

    graphs: GraphSet
    is_recurring: Bools
    values: Floats


def make_damaged_copies(
    script: Script | None, collection: DamageInput, originals: Sequence[int], steps: Sequence[int], seed: int
) -> GraphSet:
    """Return one damaged copy for each of `originals`, which are indices of non-empty graphs.

    script: a user's update that replaces the built-in damage.
    steps: for each copy, the 1-based index of its damage level.
    """
    generator = _CopyGenerator(collection, script)
    dumps = []
    triple_count = 0
    is_any_changed = False
    for original, step in zip(originals, steps, strict=True):
        copy_seed = hash_text(seed, collection.graphs.names[original], step)
        dump, is_changed = generator.make_copy(original, step, copy_seed)
        dumps.append(dump)
        triple_count += dump.count(b"\n")
        is_any_changed |= is_changed
        check_series_size(triple_count)
    if script and not is_any_changed:
        raise KgstoreError(
            f"{script.origin} changes nothing in any graph. Check its IRIs and variable names."
        )
    if script and not triple_count:
        raise KgstoreError(f"{script.origin} deletes all triples of every graph.")
    return parse_dumps(dumps, "copy", collection.graphs.context)


class _CopyGenerator:
    """Generates copies, with the indexes and caches that they share."""

    def __init__(self, collection: DamageInput, script: Script | None) -> None:
        graphs = collection.graphs
        self.graphs = graphs
        self.script = script
        self.texts: list[str] = graphs.terms.text.to_list()
        self.term_ids = {text: term for term, text in enumerate(self.texts)}
        self.is_recurring = collection.is_recurring
        self.is_one_off_name = flag_one_off_names(graphs, collection.is_recurring)
        self.shifter = ValueShifter(graphs, collection.is_recurring, collection.values)
        self.rewriter = TextRewriter(graphs)
        self.get_sampler = cache(lambda index: SubgraphSampler(graphs, index))
        self.get_parents = cache(graphs.hierarchy.parents)
        self._donors = np.flatnonzero(graphs.sizes).tolist()
        self._built_in_update = f"PREFIX kg: <{v.KG}>\n" + " ;\n".join(
            strip_prefixes(read_query(f"damage/{name}")) for name in _DAMAGE_FILES
        )

    def make_copy(self, original: int, step: int, seed: int) -> tuple[bytes, bool]:
        """Return the copy as N-Triples, and whether it was changed other than by renaming."""
        copy = _CopyFunctions(self, original, step, seed)
        for donor in copy.random.choices(self._donors, k=DONOR_COUNT):
            if donor != original:
                copy.sample_donor(self.get_sampler(donor))
        store = ox.Store()
        functions = copy.build_functions()
        self._load(store, self.get_sampler(original).triples, ox.DefaultGraph())
        self._load(store, copy.donor_triples, ox.NamedNode(v.KG + "borrowed"))
        if self.script:
            is_changed = self._run_script(self.script, store, functions)
        else:
            store.update(self._built_in_update, custom_functions=functions)
            is_changed = True
        store.update(read_query(f"damage/{_RENAME_FILE}"), custom_functions=functions)
        return store.dump(format=ox.RdfFormat.N_TRIPLES, from_graph=ox.DefaultGraph()) or b"", is_changed

    def _load(self, store: ox.Store, triples: Sequence[Triple], graph: Any) -> None:
        texts = self.texts
        lines = "".join(f"{texts[s]} {texts[p]} {texts[o]} .\n" for s, p, o in triples)
        store.load(lines, ox.RdfFormat.N_TRIPLES, to_graph=graph)

    def _run_script(self, script: Script, store: ox.Store, functions: dict[Any, Any]) -> bool:
        """Run `script` on `store`, and return whether it changed the default graph."""
        self._load_ancestors(store)
        before = set(store)
        try:
            store.update(script.text, prefixes=dict(self.graphs.prefixes), custom_functions=functions)
        except RuntimeError as error:
            raise sparql.SparqlError(f"{script.origin} failed: {error}") from error
        changed = before ^ set(store)
        if any(quad.graph_name != ox.DefaultGraph() for quad in changed):
            raise KgstoreError(
                f"{script.origin} writes to a named graph. A script may change only its default graph."
            )
        return bool(changed)

    def _load_ancestors(self, store: ox.Store) -> None:
        """Load only the ancestors of the store's terms into `kg:schema`, since this runs for every copy."""
        hierarchy = self.graphs.hierarchy
        schema = ox.NamedNode(v.SCHEMA_GRAPH)
        used = {term.value for quad in store for term in quad.triple if isinstance(term, ox.NamedNode)}
        for term in used.union(*map(hierarchy.ancestors, used)):
            relation = v.BROADER
            if term in hierarchy.classes or term in hierarchy.properties:
                relation = v.SUBCLASS if term in hierarchy.classes else v.SUBPROPERTY
            for parent in self.get_parents(term):
                store.add(ox.Quad(ox.NamedNode(term), ox.NamedNode(relation), ox.NamedNode(parent), schema))


class _CopyFunctions(ScriptFunctions):
    """The random choices for one copy, as `kg:` functions. A function that does not apply returns None."""

    def __init__(self, generator: _CopyGenerator, original: int, step: int, seed: int) -> None:
        super().__init__(generator.graphs, len(DAMAGE_LEVELS) + 1, seed)
        self.step = step
        self.random = Random(seed)
        self._generator = generator
        self._level = DAMAGE_LEVELS[step - 1]
        sampler = generator.get_sampler(original)
        self._start_node, remoteness = sampler.sample_remoteness(self.random)
        # The nearest triples get remoteness 0, so that every copy retains part of its original.
        min_remoteness = min(remoteness)
        self._remoteness = {
            triple: 0.0 if value == min_remoteness else value
            for triple, value in zip(sampler.triples, remoteness, strict=True)
        }
        self._row_indices = dict(zip(sampler.triples, sampler.rows, strict=True))
        self._donor_fraction = self.random.uniform(0, 2) * INSERTION_RATIO * self._level / DONOR_COUNT
        self.donor_triples: list[Triple] = []

    def sample_donor(self, donor: SubgraphSampler) -> None:
        """Sample a connected subgraph of `donor`, and attach it to this copy's start node."""
        start, remoteness = donor.sample_remoteness(self.random)
        for (s, p, o), row, value in zip(donor.triples, donor.rows, remoteness, strict=True):
            if value < self._donor_fraction:
                joined = (self._start_node if s == start else s, p, self._start_node if o == start else o)
                self.donor_triples.append(joined)
                self._row_indices.setdefault(joined, row)

    def build_functions(self) -> dict[ox.NamedNode, Callable[..., Any]]:
        level = ox.Literal(self._level)
        functions: dict[str, Callable[..., Any]] = {
            "fraction": lambda: level,
            "remoteness": lambda *triple: ox.Literal(self._remoteness.get(self._get_term_ids(triple), 0.0)),
            "parent": self._choose_declared_parent,
            "superclass": self._choose_declared_parent,
            "superproperty": self._choose_declared_parent,
            "shifted": self._shift_literal,
            "newName": cache(self._generate_name),
        }
        overrides = {ox.NamedNode(v.KG + name): function for name, function in functions.items()}
        return super().build_functions() | overrides

    def _get_term_ids(self, triple: Sequence[Any]) -> Any:
        return tuple(self._generator.term_ids.get(str(term)) for term in triple)

    def _choose_declared_parent(self, term: Any) -> ox.NamedNode | None:
        """Choose a declared parent. Never generate one: techniques are fitted before any copy exists."""
        if not isinstance(term, ox.NamedNode) or not (parents := self._generator.get_parents(term.value)):
            return None
        return ox.NamedNode(min(parents, key=lambda parent: hash_text(self.seed, parent)))

    def _shift_literal(self, *triple: Any) -> Any:
        generator = self._generator
        ids = self._get_term_ids(triple)
        literal = triple[-1]
        if ids not in self._row_indices or not isinstance(literal, ox.Literal):
            return None
        random = Random(hash_text(self.seed, *triple))  # independent of the call order
        nearby = generator.shifter.sample_nearby(self._row_indices[ids], self._level, random)
        if nearby is not None:
            (quad,) = ox.parse(f"<{v.KG}> <{v.KG}> {generator.texts[nearby]} .", ox.RdfFormat.N_TRIPLES)
            return quad.object
        if generator.is_recurring[ids[-1]]:
            return None
        text = generator.rewriter.rewrite(literal.value, self._level, random)
        if literal.language:
            return ox.Literal(text, language=literal.language)
        return ox.Literal(text, datatype=literal.datatype)

    def _generate_name(self, node: Any) -> ox.NamedNode | None:
        term = self._generator.term_ids.get(str(node))
        if term is None or not self._generator.is_one_off_name[term]:
            return None
        if node.value.startswith(v.BLANK):
            return ox.NamedNode(f"{v.BLANK}{hash_text(self.seed, node.value)}")
        return ox.NamedNode(generate_iri("entity", node.value, self.seed))
