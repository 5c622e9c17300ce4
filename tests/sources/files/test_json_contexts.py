import json

import pytest
from support import EX, cli

import kgstore
from kgstore.bench.settings import Settings

OUTER = "https://contexts.invalid/outer?v=1"
INNER = "https://contexts.invalid/inner/"
DOCUMENT = {"@context": OUTER, "@id": EX + "a", "part": {"@id": EX + "b", "size": "tall"}}
EXPECTED = {(f"<{EX}a>", f"<{EX}part>", f"<{EX}b>"), (f"<{EX}b>", f"<{EX}height>", '"tall"')}


def write_json(path, document):
    path.write_text(json.dumps(document))
    return path


@pytest.mark.parametrize(
    "outer",
    [
        [INNER, {"part": EX + "part"}],
        {"@version": 1.1, "@import": INNER, "part": EX + "part"},
        {"@version": 1.1, "part": {"@id": EX + "part", "@context": INNER.removesuffix("/")}},
    ],
    ids=["listed", "imported", "scoped"],
)
def test_contexts_are_read_from_local_files(tmp_path, outer):
    context = {
        OUTER: write_json(tmp_path / "outer.json", {"@context": outer}),
        INNER: write_json(tmp_path / "inner.json", {"@context": {"size": EX + "height"}}),
    }
    file = write_json(tmp_path / "a.jsonld", DOCUMENT)
    assert set(kgstore.open(file, context=context).match().rows()) == EXPECTED
    assert kgstore.open(tmp_path, context=context).graph_names() == ["file:a.jsonld"]


def test_context_flag_accepts_iri_with_equals_sign(tmp_path):
    write_json(tmp_path / "c.json", {"@context": {"part": EX + "part", "size": EX + "height"}})
    write_json(tmp_path / "a.jsonld", DOCUMENT)
    assert cli("load", "store", "a.jsonld", "--context", f"{OUTER}=c.json", cwd=tmp_path).returncode == 0
    assert set(kgstore.open(tmp_path / "store").match().rows()) == EXPECTED
    assert "IRI=FILE" in cli("stats", "a.jsonld", "--context", "c.json", cwd=tmp_path, exit_code=2).stderr


@pytest.mark.parametrize(
    ("local_context", "message"),
    [
        (None, "https://contexts.invalid/outer"),
        ({"@context": INNER}, r"c\.json.*https://contexts.invalid/inner"),
        ({"@context": [OUTER]}, r"c\.json.*itself"),
        ({"part": EX + "part"}, r"c\.json.*@context"),
    ],
)
def test_missing_or_invalid_context_raises(tmp_path, local_context, message):
    context = local_context and {OUTER: write_json(tmp_path / "c.json", local_context)}
    with pytest.raises(kgstore.KgstoreError, match=message):
        kgstore.open(write_json(tmp_path / "a.jsonld", DOCUMENT), context=context)


def test_experiment_file_resolves_relative_context_and_query_paths(tmp_path):
    write_json(tmp_path / "c.json", {"@context": {"part": EX + "part", "size": EX + "height"}})
    write_json(tmp_path / "a.jsonld", DOCUMENT)
    (tmp_path / "q.rq").write_text("SELECT (?s AS ?graph) ?s ?p ?o { ?s ?p ?o }")
    (tmp_path / "e.toml").write_text(
        f'source = "a.jsonld"\n[context]\n"{OUTER}" = "c.json"\n[selection]\ngraph_query = "q.rq"'
    )
    settings = Settings.read(tmp_path / "e.toml")
    assert settings.load_graphs().names == (EX + "a", EX + "b")
    assert f"--context '{OUTER}={tmp_path / 'c.json'}'" in settings.command()
    (tmp_path / "again.toml").write_text(settings.to_toml())
    assert Settings.read(tmp_path / "again.toml") == settings
