"""The schema techniques treat `owl:inverseOf` properties as equivalent."""

import pytest
from support import build_graphs

import kgstore

SCHEMA = ":owns owl:inverseOf :ownedBy . :ann a :Person . :rex a :Dog . :bob a :Person ."


@pytest.mark.parametrize("technique", ["schema-sketch", "schema-profile"])
def test_inverse_link_has_zero_distance(technique):
    links = [":ann :owns :rex .", ":rex :ownedBy :ann .", ":rex :owns :ann ."]
    graphs = build_graphs(*(SCHEMA + link for link in links))
    _, inverse, reversed_link = kgstore.embedder(technique).fit(graphs).distances(graphs)[0]
    assert inverse < 1e-6 < reversed_link


@pytest.mark.parametrize("link", [":{} :owns :rex .", ":rex :ownedBy :{} ."])
def test_explanation_keeps_original_link_direction(link):
    graphs = build_graphs(*(SCHEMA + link.format(owner) for owner in ("ann", "bob")))
    examples = kgstore.compare(graphs[0], graphs[1]).features["example"].drop_nulls()
    assert link.split()[1][1:] in examples[0]
