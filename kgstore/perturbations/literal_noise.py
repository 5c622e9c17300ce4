"""Perturbs the literals of a damaged copy: shifts numbers and times, and rewrites strings."""

import re
from collections import Counter
from functools import cached_property
from random import Random

import numpy as np
import polars as pl

from kgstore._utils.arrays import Bools, Floats
from kgstore._utils.hashing import combine_hashes, hash_multisets
from kgstore.graphs.graphset import GraphSet

# At level 1, a value's rank shifts by up to this fraction of the size of its group.
MAX_RANK_SHIFT = 0.2
MIN_GROUP_SIZE = 20
# A retained word is misspelled with this probability times the level.
MISSPELLING_RATE = 0.5
MIN_MISSPELLED_LENGTH = 4
_WORD = re.compile(r"\w+")


class ValueShifter:
    """Replaces a number or a time by a nearby one of the collection, so it fits any unit, range and datatype.

    Values form a group if they have the same predicate and their subjects have the same types and recurring
    neighbours, as the readings of one sensor do. Groups below `MIN_GROUP_SIZE` are merged per predicate.

    is_recurring: for each term, whether it occurs in two different graphs.
    values: for each term, its number or time, or NaN.
    """

    def __init__(self, graphs: GraphSet, is_recurring: Bools, values: Floats) -> None:
        hashes = graphs.terms.hashes
        nodes = graphs.nodes
        is_shared_link = (is_recurring & ~graphs.terms.is_value)[graphs.o]
        links = combine_hashes(hashes[graphs.p[is_shared_link]], hashes[graphs.o[is_shared_link]])
        context = hash_multisets(links, nodes.source[is_shared_link], len(nodes.term))[nodes.source]
        table = pl.DataFrame({"p": graphs.p, "context": context, "term": graphs.o, "value": values[graphs.o]})
        is_common = pl.len().over("p", "context") >= MIN_GROUP_SIZE
        rank = pl.col("rank")
        group_keys = ("p", "context")
        table = (
            table.with_row_index("row")
            .filter(pl.col("value").is_not_nan())
            .with_columns(context=pl.when(is_common).then("context"))
            .sort(*group_keys, "value", "term")
            .with_row_index("rank")
        )
        self._sorted_terms = table["term"].to_numpy()
        self._is_recurring = is_recurring
        self._spans = np.zeros((len(graphs.s), 4), np.int64)
        self._spans[table["row"].to_numpy()] = table.select(
            start=rank.min().over(group_keys),
            count=pl.len().over(group_keys),
            tie_start=rank.min().over(*group_keys, "value"),
            tie_count=pl.len().over(*group_keys, "value"),
        ).to_numpy()

    def sample_nearby(self, row: int, level: float, random: Random) -> int | None:
        """Return the term id of a value near the object of triple `row`; None if it has no value."""
        start, count, tie_start, tie_count = self._spans[row].tolist()
        if not count:
            return None
        rank = tie_start - start
        position = rank + random.uniform(0, tie_count)
        position = abs(position + random.uniform(-1, 1) * MAX_RANK_SHIFT * level * count)
        new_rank = min(int(min(position, 2 * count - position)), count - 1)  # reflected at both ends
        if rank <= new_rank < rank + tie_count and not self._is_recurring[self._sorted_terms[tie_start]]:
            # A value that is unique to this graph would identify it, as a unique IRI would.
            adjacent = [other for other in (rank - 1, rank + tie_count) if 0 <= other < count]
            new_rank = random.choice(adjacent or [new_rank])
        return int(self._sorted_terms[start + new_rank])


class TextRewriter:
    """Drops, misspells and replaces words, to simulate a second description of the same entity."""

    def __init__(self, graphs: GraphSet) -> None:
        self._graphs = graphs

    def rewrite(self, text: str, level: float, random: Random) -> str:
        """Drop each word with probability `level`, misspell some others, and replace those of one graph."""

        def rewrite_word(word: re.Match[str]) -> str:
            if self._document_frequency[word[0].lower()] < 2:
                return _generate_word(random)
            if random.random() < level:
                return ""
            return misspell_word(word[0], random) if random.random() < MISSPELLING_RATE * level else word[0]

        result = " ".join(_WORD.sub(rewrite_word, text).split())
        if result != text and _WORD.search(result):
            return result
        return f"{result} {_generate_word(random)}".strip()

    @cached_property
    def _document_frequency(self) -> Counter[str]:
        """For each word, the number of graphs that contain it."""
        graphs = self._graphs
        rows = graphs.terms.is_value[graphs.o]
        text = graphs.terms.text.gather(graphs.o[rows]).str.extract(r'^"(.*)"')
        words = text.str.replace_all(r"\\.", " ").str.to_lowercase().str.extract_all(_WORD.pattern)
        occurrences = pl.DataFrame({"graph": graphs.graph[rows], "word": words}).explode("word").unique()
        return Counter(dict(occurrences.group_by("word").len().iter_rows()))


def misspell_word(word: str, random: Random) -> str:
    """Apply one deletion, insertion, substitution or transposition, after the first character.

    A new character comes from `word`, so it is of the same script. Numbers and short words are unchanged.
    """
    if len(word) < MIN_MISSPELLED_LENGTH or word.isnumeric():
        return word
    index = random.randrange(1, len(word) - 1)
    current = word[index]
    following = word[index + 1]
    other = random.choice(word[1:])
    edits = [following, current + other + following, other + following, following + current]
    replacement = random.choice([edit for edit in edits if edit != current + following])
    return word[:index] + replacement + word[index + 2 :]


def _generate_word(random: Random) -> str:
    return "".join(random.choices("bcdfghjklmnpqrstvwxz", k=8))
