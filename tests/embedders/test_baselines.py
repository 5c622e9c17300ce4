"""The `triples` baseline against known triple differences."""

import pytest
from support import build_graphs

import kgstore

SCHEMA = """
:Cat rdfs:subClassOf :Pet . :Pet rdfs:subClassOf :Animal . :Kitty owl:equivalentClass :Cat .
:chases rdfs:subPropertyOf :follows .
"""


@pytest.mark.parametrize(
    ("other", "expected_count"),
    [
        (":tom a :Kitty ; :chases :jerry .", 0),
        (":tom a :Pet ; :chases :jerry .", 1),
        (":tom a :Animal ; :chases :jerry .", 2),
        (":tom a :Rock ; :chases :jerry .", 4),
        (":tom a :Cat ; :follows :jerry .", 1),
        (":tom a :Cat ; :chases :spike .", 4),
        (":tom a :Cat . :jerry :chases :tom .", 4),
        (":tom a :Cat .", 2),
    ],
)
def test_triples_distance_counts_asserted_and_inherited_differences(other, expected_count):
    graphs = build_graphs(":tom a :Cat ; :chases :jerry .", other, schema=SCHEMA)
    model = kgstore.embedder("triples").fit(graphs[0])
    assert model.distances(graphs[0], graphs[1])[0, 0] ** 2 == pytest.approx(expected_count)
