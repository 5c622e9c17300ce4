"""`owl:imports` resolves to local files, identically for a file and for a store loaded from it."""

import pytest
from sources.samples import write_turtle
from support import EX

import kgstore
from kgstore.sources.source import get_backend

pytestmark = pytest.mark.filterwarnings("error::kgstore.KgstoreWarning")
DATA = ":data a owl:Ontology ; owl:imports <{}> . :ada a :Tug ; :crew 4 . :bo a :Craft ."
TUGS = ":Tug owl:equivalentClass [ owl:intersectionOf ( :Boat [] ) ] ."
BOATS = ":Boat rdfs:subClassOf :Craft . :model a :Craft ."


def write_catalog(directory, entries):
    text = f'<catalog xmlns="urn:oasis:names:tc:entity:xmlns:xml:catalog">{entries}</catalog>'
    (directory / "catalog-v001.xml").write_text(text)


def get_craft_names(location, **selection):
    return [
        name.removeprefix(EX) for name in kgstore.open(location).split(root_class="Craft", **selection).names
    ]


@pytest.fixture
def directory(tmp_path):
    (tmp_path / "kg" / "sub directory").mkdir(parents=True)
    return tmp_path / "kg"


def test_catalog_resolves_cyclic_imports(directory, tmp_path):
    data = write_turtle(directory / "data.ttl", DATA.format("urn:tugs"))
    write_turtle(
        directory / "sub directory" / "a.ttl", TUGS + "<urn:tugs> owl:imports <urn:lib/b.ttl>, :data ."
    )
    write_turtle(tmp_path / "b.ttl", BOATS + "[] owl:imports <urn:tugs> .")
    write_catalog(
        directory,
        """<group xml:base="sub%20directory/"><uri name="urn:tugs" uri="a.ttl"/></group>
        <rewriteURI uriStartString="urn:lib/" rewritePrefix="../"/>""",
    )
    assert get_craft_names(data) == ["ada", "bo"]

    for _ in range(2):
        assert kgstore.load(tmp_path / "store", data) == 5
    file = kgstore.open(data)
    store = kgstore.open(tmp_path / "store")
    assert get_backend(store).schema.imported.height == get_backend(file).schema.imported.height
    assert (store.hierarchy, store.predicate_counts()) == (file.hierarchy, file.predicate_counts())
    assert store.graph_names() == []
    assert store.query("SELECT * { { ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } } }").height == 5
    options = {"root_class": "Craft", "with_schema": True, "depth": "all"}
    assert store.split(**options).fingerprint == file.split(**options).fingerprint


def test_split_is_persisted_in_store_with_imports(directory, tmp_path):
    write_turtle(directory / "boats.ttl", TUGS + BOATS)
    kgstore.load(tmp_path / "store", write_turtle(directory / "data.ttl", DATA.format(EX + "boats")))
    graphs = kgstore.split_into(tmp_path / "store", tmp_path / "store", root_class="Craft")
    assert kgstore.open(tmp_path / "store").split().fingerprint == graphs.fingerprint
    assert get_craft_names(tmp_path / "store") == ["ada", "bo"]


@pytest.mark.parametrize(
    ("iri", "name", "header"),
    [
        (EX + "boats#", "boats.ttl", ""),
        (EX + "v1/boats.ttl", "boats.ttl", f"<{EX}v1/boats.ttl> a owl:Ontology ."),
        (EX + "sub%20directory/boats.ttl", "sub directory/boats.ttl", ""),
        (EX + "v2", "any.ttl", f":boats a owl:Ontology ; owl:versionIRI <{EX}v2> ."),
    ],
)
def test_sibling_import_resolves_by_name_or_iri(directory, iri, name, header):
    write_turtle(directory / name, header + TUGS + BOATS)
    (directory / "broken.ttl").write_text(f"Ontology {iri}")
    assert get_craft_names(
        write_turtle(directory / "data.ttl", DATA.format(iri) + f"<{iri}> a owl:Ontology .")
    ) == [
        "ada",
        "bo",
    ]


def test_ontology_option_follows_imports(directory, tmp_path):
    write_turtle(directory / "boats.ttl", BOATS)
    ontology = write_turtle(directory / "tugs.ttl", TUGS + "[] owl:imports :boats .")
    assert get_craft_names(write_turtle(tmp_path / "data.ttl", ":ada a :Tug ."), ontology=ontology) == ["ada"]


def test_imports_inside_directory_are_not_read_twice(directory):
    write_turtle(directory / "data.ttl", DATA.format(EX + "boats"))
    write_turtle(directory / "schema.ttl", f"<{EX}boats> a owl:Ontology ." + TUGS + BOATS)
    assert get_backend(kgstore.open(directory)).schema.imported.is_empty()


def test_remote_import_is_reported_and_not_fetched(directory, tmp_path, serve):
    server = serve()
    outside = write_turtle(tmp_path / "outside.ttl", TUGS + BOATS)
    write_turtle(directory / "namesake.ttl", ":other a owl:Ontology ." + TUGS + BOATS)
    write_catalog(
        directory,
        f'<uri name="urn:remote" uri="{server.url}"/>'
        '<rewriteURI uriStartString="urn:lib/" rewritePrefix="./"/>',
    )
    for iri in (server.url, "urn:remote", outside.as_uri(), "urn:lib/%2E%2E/outside.ttl", EX + "namesake"):
        with pytest.warns(kgstore.KgstoreWarning, match=f"{iri}.*ontology="):
            assert get_craft_names(write_turtle(directory / "data.ttl", DATA.format(iri))) == ["bo"]
    assert not server.queries


def test_unreadable_import_is_reported(directory):
    (directory / "boats.ttl").write_text("not Turtle")
    with pytest.warns(kgstore.KgstoreWarning, match=r"boats\.ttl"):
        assert get_craft_names(write_turtle(directory / "data.ttl", DATA.format(EX + "boats"))) == ["bo"]


def test_import_resolves_prefixed_declaration(directory):
    write_turtle(directory / "other.ttl", ":fleet a owl:Ontology . " + TUGS + BOATS)
    assert get_craft_names(write_turtle(directory / "data.ttl", DATA.format(EX + "fleet"))) == ["ada", "bo"]
