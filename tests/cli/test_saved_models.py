"""A model gives the same vectors and distances, whichever interface saved it and whichever uses it."""

import numpy as np
import pytest
from support import PREFIXES, cli, cli_json, to_dense

import kgstore

SCHEMA = ":Oak rdfs:subClassOf :Tree . :Elm rdfs:subClassOf :Tree . :Rose rdfs:subClassOf :Shrub ."
GARDENS = "".join(
    f":g{n} a :Garden ; :grows :p{n} ; :owner :o{n % 2} . :p{n} a :{kind} ; :soil :s{n} . :s{n} :ph {n} ."
    f":o{n % 2} :age {n} . :town{n} :has :g{n} ."
    for n, kind in enumerate(["Oak", "Elm", "Rose", "Oak"])
)
SELECTION = {"depth": 3, "incoming": True, "exclude": "owner", "entity_labels": "type"}
FLAGS = "--depth 3 --incoming --exclude owner --entity-labels type"
SOURCE = "kg.ttl --class Garden"


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("models")
    (directory / "kg.ttl").write_text(PREFIXES + SCHEMA + GARDENS)
    (directory / "grown.ttl").write_text(PREFIXES + SCHEMA + ":Ash rdfs:subClassOf :Tree .")
    (directory / "moved.ttl").write_text(
        PREFIXES + SCHEMA.replace("Elm rdfs:subClassOf :Tree", "Elm rdfs:subClassOf :Shrub") + GARDENS
    )
    kgstore.save_model(
        kgstore.embedder("schema-profile", seed=5).fit(load_gardens(directory)), directory / "python.npz"
    )
    run_json(f"embed {SOURCE} {FLAGS} --seed 5 --out first.npz --save-model cli.npz", directory)
    return directory


def load_gardens(directory):
    return kgstore.open(directory / "kg.ttl").split(root_class="Garden", **SELECTION)


def run_json(command, directory):
    return cli_json(*command.split(), cwd=directory)


@pytest.mark.parametrize("saved", ["python.npz", "cli.npz"])
def test_saved_model_matches_across_interfaces(directory, saved):
    expected = kgstore.embed(load_gardens(directory), seed=5)
    distances = expected.distances()[0]
    model = kgstore.load_model(directory / saved)
    source = directory / "kg.ttl"

    run_json(f"embed {SOURCE} --model {saved} --out again.npz", directory)
    for actual in (
        kgstore.load_vectors(directory / "again.npz"),
        kgstore.embed(source, model, root_class="Garden"),
    ):
        assert actual.model == expected.model
        assert np.array_equal(to_dense(actual.vectors), to_dense(expected.vectors))

    assert run_json(f"compare {SOURCE} g0 g2 --model {saved}", directory)["distance"] == pytest.approx(
        distances[2]
    )
    nearest = run_json(f"similar {SOURCE} --graph g0 --model {saved}", directory)["nearest"]
    assert [row["distance"] for row in nearest] == pytest.approx(np.sort(distances[1:]))
    assert kgstore.similar(source, "g0", model, root_class="Garden").to_dicts() == nearest


def test_consistent_options_are_accepted(directory):
    run_json(
        f"embed {SOURCE} {FLAGS} --seed 5 --ontology grown.ttl --model python.npz --out same.npz", directory
    )
    first, same = (kgstore.load_vectors(directory / name) for name in ("first.npz", "same.npz"))
    assert np.array_equal(first.vectors, same.vectors)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("depth", 2),
        ("incoming", False),
        ("with_schema", True),
        ("entity_labels", "iri"),
        ("plain_hops", True),
        ("seed", 0),
    ],
)
def test_api_refuses_contradictory_options(directory, name, value):
    model = kgstore.load_model(directory / "cli.npz")
    with pytest.raises(kgstore.UsageError, match=name):
        kgstore.embed(directory / "kg.ttl", model, root_class="Garden", **{name: value})


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"embed {SOURCE} --out no.csv --depth 2", "--depth 3"),
        (f"similar {SOURCE} --graph g0 --seed 0", "seed"),
        ("compare kg.ttl moved.ttl", ":Elm rdfs:subClassOf :Tree"),
        ("similar moved.ttl --class Garden --graph g0", ":Elm rdfs:subClassOf :Tree"),
    ],
)
def test_cli_refuses_contradictory_options(directory, command, message):
    process = cli(*command.split(), "--model", "python.npz", cwd=directory, exit_code=2)
    assert message in process.stderr


def test_persisted_split_is_narrowed_or_refused(directory, tmp_path):
    source = kgstore.open(directory / "kg.ttl")
    model = kgstore.embedder("schema-sketch")
    expected = kgstore.embed(source, model, root_class="Garden", depth=1)
    kgstore.split_into(source, tmp_path / "deeper", root_class="Garden")
    assert np.array_equal(kgstore.embed(tmp_path / "deeper", model).vectors, expected.vectors)
    kgstore.split_into(source, tmp_path / "poorer", root_class="Garden", exclude="owner")
    with pytest.raises(kgstore.UsageError, match=":owner"):
        kgstore.embed(tmp_path / "poorer", model)


def test_exclude_extends_model_exclusions(directory):
    model = kgstore.load_model(directory / "python.npz")
    source = kgstore.open(directory / "kg.ttl")
    without_both = source.split(root_class="Garden", **SELECTION | {"exclude": ["owner", "soil"]})
    actual = kgstore.embed(source, model, root_class="Garden", exclude="soil").vectors
    assert np.array_equal(actual, model.transform(without_both))
    assert not np.array_equal(actual, model.transform(load_gardens(directory)))


def test_model_graph_query_applies_to_new_source(directory, tmp_path):
    (tmp_path / "owners.rq").write_text("SELECT ?graph ?s ?p ?o { ?s :owner ?graph ; ?p ?o }")
    run_json(
        f"embed {directory / 'kg.ttl'} --graph-query owners.rq --out old.npz --save-model m.npz", tmp_path
    )
    (tmp_path / "owners.rq").unlink()
    # Here the prefix of the query means something else.
    renamed = (PREFIXES + SCHEMA + GARDENS + ":g9 :owner :o9 .").replace(" :", " e:").replace(".:", ". e:")
    (tmp_path / "new.ttl").write_text("@prefix : <urn:other:> .\n" + renamed.replace("\n:", "\ne:"))
    run_json("embed new.ttl --model m.npz --out new.npz", tmp_path)
    old, new = (kgstore.load_vectors(tmp_path / name) for name in ("old.npz", "new.npz"))
    assert new.names == (*old.names, "http://example.org/o9")
    assert np.allclose(to_dense(new.vectors)[:2], to_dense(old.vectors))
    assert run_json("embed new.ttl --class Garden --model m.npz --out new.npz", tmp_path)["graphs"] == 4
