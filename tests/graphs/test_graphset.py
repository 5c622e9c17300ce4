import itertools
import pickle
import random

import numpy as np
import polars as pl
import pytest
import rdflib
from hypothesis import given
from hypothesis import strategies as st
from kgstore.ontologies.generate import write_demo
from rdflib.compare import isomorphic
from support import EX, PREFIXES, build_graphs, get_triple_sets, to_dense, turtle

import kgstore
from kgstore.graphs.entailment import add_entailed_triples
from kgstore.io.files import get_resource_path


def embed_with_wl(graphs):
    return to_dense(kgstore.embedder("wl").fit_transform(graphs))


@given(st.lists(turtle, min_size=2, max_size=4))
def test_stats_mean_intersection_matches_pairwise_mean(turtles):
    graphs = build_graphs(*turtles)
    shared = [len(a & b) for a, b in itertools.combinations(get_triple_sets(graphs), 2)]
    assert graphs.stats()["mean_intersection"] == pytest.approx(np.mean(shared))


@given(
    st.lists(st.tuples(st.integers(0, 7), st.sampled_from("pq"), st.integers(0, 9)), min_size=1, max_size=12),
    st.randoms(use_true_random=False),
)
def test_content_ignores_blank_labels_and_triple_order(edges, generator):
    def format_turtle(labels, rows):
        return " ".join(f"_:n{labels[s]} :{p} {f'_:n{labels[o]}' if o < 8 else ':end'} ." for s, p, o in rows)

    first = build_graphs(format_turtle(range(8), edges))
    second = build_graphs(format_turtle(generator.sample(range(8), 8), generator.sample(edges, len(edges))))
    assert get_triple_sets(first) == get_triple_sets(second)
    assert len(first.s) == len(set(edges)), "symmetric blank nodes must remain distinct"


def test_symmetric_blank_nodes_remain_distinct():
    star = ":hub :p " + ", ".join(["[ :q [ :r 1 ] ]"] * 500) + " ."
    chain = ":list :p (" + " 1" * 700 + ") ."
    assert build_graphs(star, chain).sizes.tolist() == [1500, 1401]
    assert build_graphs(star).fingerprint == build_graphs(star).fingerprint


def test_triple_terms_ignore_blank_node_labels():
    text = ':a :said <<( [] :p "x <y> z" )>> .'
    assert build_graphs(text).fingerprint == build_graphs(text).fingerprint
    assert len(kgstore.make_series(build_graphs(text), "entity", length=2)) == 2


def test_getitem_accepts_all_key_types(demo):
    all_triples = get_triple_sets(demo)
    mask = np.arange(60) % 25 == 0
    for key, indices in [
        (3, [3]),
        (-1, [59]),
        (slice(2, 4), [2, 3]),
        ([5, 1], [5, 1]),
        (mask, [0, 25, 50]),
        ("recipe10", [9]),
        (["r:recipe02"], [1]),
    ]:
        assert get_triple_sets(demo[key]) == [all_triples[index] for index in indices]
        assert demo[key].names == tuple(demo.names[index] for index in indices)
    with pytest.raises(kgstore.UsageError, match=r"recipe1\b.*recipe\d\d"):
        demo["recipe1"]


def test_concat_and_pickle_preserve_fingerprint(demo):
    assert kgstore.GraphSet.concat([demo[:20], demo[20:]]).fingerprint == demo.fingerprint
    assert pickle.loads(pickle.dumps(demo)).fingerprint == demo.fingerprint


def test_type_labels_hide_names_but_not_classes():
    turtles = [":a a :A ; :p :b .", ":c a :A ; :p :d .", ":a a :B ; :p :b ."]
    by_type = embed_with_wl(build_graphs(*turtles, entity_labels="type"))
    by_iri = embed_with_wl(build_graphs(*turtles))
    assert (by_type[0] == by_type[1]).all()
    assert (by_type[0] != by_type[2]).any()
    assert (by_iri[0] != by_iri[1]).any()


def test_inference_adds_types_and_super_properties():
    schema = ":A rdfs:subClassOf :B . :B owl:equivalentClass :C . :p rdfs:subPropertyOf :q ."
    closed = build_graphs(":a a :A, :B, :C ; :p 1 ; :q 1 ; :r :A .")
    assert get_triple_sets(
        add_entailed_triples(build_graphs(":a a :A ; :p 1 ; :r :A .", schema=schema))
    ) == get_triple_sets(closed)


def test_rdflib_round_trip():
    turtles = [':z :p "+01"^^xsd:int , "é\\n"@en .', ":a :p :b . :A rdfs:subClassOf :B ."]
    originals = [rdflib.Graph().parse(data=PREFIXES + text) for text in turtles]
    graphs = kgstore.GraphSet.from_rdflib(originals)
    assert get_triple_sets(graphs) == get_triple_sets(build_graphs(*turtles))
    assert graphs.hierarchy.parents(EX + "A") == (EX + "B",)
    assert isomorphic(graphs.to_rdflib()[1], originals[1])
    assert (embed_with_wl(originals) == embed_with_wl(graphs)).all()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_from_rdflib_reads_dataset_graphs():
    dataset = rdflib.Dataset().parse(
        data=PREFIXES + ":A rdfs:subClassOf :B . :g1 { :a a :A } :g2 { :b :p 1 }", format="trig"
    )
    for graphs in (kgstore.GraphSet.from_rdflib(dataset), kgstore.open(dataset).split()):
        assert graphs.names == (EX + "g1", EX + "g2")
        assert graphs.hierarchy.parents(EX + "A") == (EX + "B",)


def test_pyg_round_trip(demo):
    import torch
    from torch_geometric.data import Data

    assert get_triple_sets(kgstore.GraphSet.from_pyg(demo[:3].to_pyg())) == get_triple_sets(demo[:3])
    paths = [([0, 1, 2], [[0, 1], [1, 2]]), ([2, 1, 0], [[2, 1], [1, 0]]), ([0, 1, 1], [[0, 1], [1, 2]])]
    vectors = embed_with_wl(
        [Data(x=torch.eye(3)[labels], edge_index=torch.tensor(edges)) for labels, edges in paths]
    )
    assert (vectors[0] == vectors[1]).all()
    assert (vectors[0] != vectors[2]).any()


def test_data_frame_round_trip(demo):
    assert get_triple_sets(kgstore.GraphSet.from_frame(demo[:3].triples())) == get_triple_sets(demo[:3])
    plain = pl.DataFrame({"graph": ["b", "a"], "s": EX + "a", "p": EX + "p", "o": [EX + "b", '"odd > text']})
    expected = build_graphs(":a :p :b .", """:a :p '"odd > text' .""")
    assert get_triple_sets(kgstore.GraphSet.from_frame(plain)) == get_triple_sets(expected)


def test_fit_rejects_path_argument():
    with pytest.raises(kgstore.UsageError, match=r"kgstore\.open"):
        kgstore.embedder("wl").fit("mutag.nt")


def test_demo_files_match_generator(tmp_path, demo):
    state = random.getstate()
    write_demo(tmp_path)
    assert random.getstate() == state
    for name in ("recipes.ttl", "labels.tsv"):
        assert (tmp_path / name).read_text() == get_resource_path("ontologies", name).read_text()
    kitchen = "https://example.org/kitchen#"
    assert len(demo.hierarchy.parents(kitchen + "Tomato")) == 2
    assert len(demo.hierarchy.ancestors(kitchen + "Carrot")) == 4
