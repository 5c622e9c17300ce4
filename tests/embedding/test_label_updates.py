"""Labels in update keys, and as names in embeddings, tables and converted graphs."""

from dataclasses import dataclass

import numpy as np
import pytest
import rdflib
from support import EX, PREFIXES, create_store

import kgstore
from kgstore.supervised.label_reading import read_graph_table

BOATS = """:ada a :Barge ; :port :ghent ; rdfs:label "Ada I" .
:bo a :Barge ; :port :hull ; rdfs:label "Bo II" .
:ghent rdfs:label "Gent" . :hull rdfs:label "Hull" ."""
SELECTION = {"root_class": "Barge", "depth": 1}


@pytest.mark.parametrize(("reads_labels", "expected_count"), [(True, 1), (False, 0)])
def test_update_embeds_graph_with_changed_label(tmp_path, reads_labels, expected_count):
    @dataclass(kw_only=True, eq=False)
    class Constant(kgstore.Embedder):
        name = "constant"
        uses_labels = reads_labels

        def _transform(self, graphs):
            return np.ones((len(graphs), 2))

    model = Constant()
    output = tmp_path / "vectors.npz"
    kgstore.embed(kgstore.open(create_store(BOATS)), model, **SELECTION).save(output)
    changed = create_store(BOATS.replace("Gent", "Gand"))
    assert kgstore.embed_into(changed, output, model, update=True, **SELECTION).embedded == expected_count


def test_embedding_accepts_label():
    assert kgstore.embed(kgstore.open(create_store(BOATS)), "wl", **SELECTION).position("bo ii") == 1


def test_table_names_graphs_by_label(tmp_path):
    (tmp_path / "labels.csv").write_text("graph,label\nBo II,old\nAda I,new\n")
    graphs = kgstore.open(create_store(BOATS)).split(**SELECTION)
    assert graphs[read_graph_table(tmp_path / "labels.csv", graphs.resolver).graphs].names == (
        EX + "bo",
        EX + "ada",
    )


def test_rdflib_ontology_supplies_labels():
    data, ontology = (
        rdflib.Graph().parse(data=PREFIXES + text) for text in (":a :p :b .", ':b rdfs:label "bee" .')
    )
    assert kgstore.GraphSet.from_rdflib([data], ontology=ontology).labels.get_label(EX + "b") == "bee"
