"""When an update refits its model, and when a pre-fitted model is rejected."""

from dataclasses import dataclass

import numpy as np
import pytest
from support import PREFIXES, to_dense

import kgstore
from kgstore.embedding import coverage

pytestmark = pytest.mark.filterwarnings("ignore::kgstore.KgstoreWarning")

VOCABULARY_TECHNIQUES = ["schema-profile", "wl", "bag", "dgk", "graph2vec"]
# One supplier occurs once, so that `:supplier` is no purely categorical predicate.
INITIAL = [f":supplier :old{index % 3}" for index in range(12)] + [":supplier :rare"]
NEW_SUPPLIERS = [f":supplier :new{index % 4}" for index in range(24)]


@pytest.fixture
def embed_parts(tmp_path):
    """Embed one `:Part` per statement, by default as an update."""

    def embed(statements, technique="schema-profile", **options):
        lines = [f":part{index:04} a :Part ; {text} ." for index, text in enumerate(statements)]
        (tmp_path / "parts.ttl").write_text(PREFIXES + "\n".join(lines))
        options = {"update": True, "root_class": "Part", "jobs": 0} | options
        return kgstore.embed_into(tmp_path / "parts.ttl", tmp_path / "v.npz", technique, **options)

    return embed


def count_distinct_vectors(directory, start):
    vectors = to_dense(kgstore.load_vectors(directory / "v.npz").vectors)[start:]
    return len(np.unique(vectors.round(4), axis=0))


@pytest.mark.parametrize("technique", [*VOCABULARY_TECHNIQUES, "triples"])
def test_update_refits_for_new_recurring_names(embed_parts, tmp_path, technique):
    embed_parts(INITIAL, technique)
    with pytest.warns(kgstore.KgstoreWarning, match="refitted"):
        written = embed_parts(INITIAL + NEW_SUPPLIERS, technique, batch_size=5)
    assert written.embedded == 37
    assert count_distinct_vectors(tmp_path, 13) >= 4
    expected = kgstore.embed(tmp_path / "parts.ttl", technique, root_class="Part")
    assert kgstore.load_vectors(tmp_path / "v.npz").model == expected.model
    assert embed_parts(INITIAL + NEW_SUPPLIERS, technique).embedded == 0


@pytest.mark.parametrize("technique", [*VOCABULARY_TECHNIQUES, "ge-fsg"])
def test_update_refits_for_new_predicates(embed_parts, tmp_path, technique):
    embed_parts(INITIAL, technique)
    assert embed_parts(INITIAL + [f":p{index % 4} 1" for index in range(12)], technique).embedded == 25
    assert count_distinct_vectors(tmp_path, 13) >= 4


@pytest.mark.parametrize("technique", [*VOCABULARY_TECHNIQUES, "ge-fsg", "schema-sketch", "size"])
def test_update_keeps_model_for_one_off_iris_and_serial_numbers(embed_parts, technique):
    statements = [f':supplier :old{n % 3} ; :page :page{n} ; :serial "s{n}"' for n in range(90)]
    embed_parts(statements[:12], technique)
    written = embed_parts(statements, technique)
    assert written.embedded == 78
    if technique.startswith("schema"):
        assert written.unseen == 0


def test_update_retrains_network_only_for_new_recurring_names(embed_parts):
    embed_parts(INITIAL, "simgnn", steps=1)
    assert embed_parts(INITIAL + INITIAL[:3], "simgnn", steps=1).embedded == 3
    assert embed_parts(INITIAL + NEW_SUPPLIERS, "simgnn", steps=1).embedded == 37


def test_update_never_refits_schema_sketch(embed_parts, tmp_path):
    embed_parts(INITIAL, "schema-sketch")
    written = embed_parts(INITIAL + NEW_SUPPLIERS, "schema-sketch")
    assert written.embedded == 24
    assert written.unseen == pytest.approx(24 / 37 / 3)


def test_drift_accumulates_over_single_graph_updates(embed_parts, tmp_path):
    constant = "; ".join(f":p{index} :v{index}" for index in range(10))
    statements = [f"{text} ; {constant}" for text in INITIAL * 5]
    embed_parts(statements)
    refit_count = 0
    for index in range(8):
        statements.append(f":supplier :new{index % 2} ; {constant}")
        refit_count += embed_parts(statements).embedded > 1
    assert 1 <= refit_count <= 2
    assert count_distinct_vectors(tmp_path, 65) == 2


def test_small_collapsed_batch_in_large_collection_refits(embed_parts):
    statements = INITIAL[:12] * 50 + INITIAL[12:]
    embed_parts(statements, width=64)
    assert embed_parts(statements + NEW_SUPPLIERS[:12], width=64).embedded == 613


def test_update_refits_for_shifted_values_but_not_for_heavy_tails(embed_parts):
    masses = np.random.default_rng(0).lognormal(0, 3, 240)
    statements = [f":mass {mass:.6f}" for mass in masses]
    embed_parts(statements[:200])
    assert embed_parts(statements).embedded == 40
    assert embed_parts(statements + [f":mass {10**6 + n}" for n in range(100)]).embedded == 340


@pytest.mark.parametrize("update", [True, False])
@pytest.mark.parametrize("technique", [*VOCABULARY_TECHNIQUES, "triples"])
def test_prefitted_model_with_collapsed_vectors_writes_nothing(embed_parts, tmp_path, technique, update):
    model = embed_parts(INITIAL, technique).model
    files = {file: file.read_bytes() for file in tmp_path.glob("*v.npz*")}
    with pytest.raises(kgstore.UsageError, match=r"collapsed.*model="):
        embed_parts(INITIAL + NEW_SUPPLIERS, model, update=update)
    assert {file: file.read_bytes() for file in tmp_path.glob("*v.npz*")} == files


def test_prefitted_model_is_rejected_if_only_unseen_literals_differ(embed_parts):
    model = embed_parts([f":mass {mass}" for mass in range(12)], "wl").model
    with pytest.raises(kgstore.UsageError, match="collapsed"):
        embed_parts([f":mass {mass}" for mass in [99, *range(1, 12), *range(100, 112)]], model, update=False)


def test_prefitted_model_reports_new_names_and_is_not_refitted(embed_parts, tmp_path):
    model = embed_parts(INITIAL[:12]).model  # purely categorical, so new suppliers are hashed
    model_id = kgstore.load_vectors(tmp_path / "v.npz").model
    assert embed_parts(INITIAL[:12], model, update=False).unseen == 0
    # Of a class, a predicate and a name, the name is new.
    assert embed_parts(NEW_SUPPLIERS, model, update=False).unseen == pytest.approx(1 / 3)
    assert kgstore.load_vectors(tmp_path / "v.npz").model == model_id
    assert count_distinct_vectors(tmp_path, 0) == 4


@dataclass(kw_only=True, eq=False)
class CentredSize(kgstore.Embedder):
    """A plug-in that learns, and ignores names in every fit."""

    name = "centred-size"

    def _fit(self, graphs):
        self.mean_ = float(graphs.sizes.mean())

    def _transform(self, graphs):
        return graphs.sizes[:, None] - self.mean_


def test_prefitted_model_that_ignores_names_is_accepted(embed_parts):
    model = embed_parts(INITIAL, CentredSize()).model
    assert embed_parts(NEW_SUPPLIERS, model, update=False).unseen == pytest.approx(1 / 3)


def test_coverage_does_not_depend_on_batch_order(demo, tmp_path):
    model = kgstore.embedder("wl").fit(demo[:5])
    results = []
    for batches in ([demo], [demo[40:], demo[:7], demo[7:40]]):
        collector = coverage.CoverageCollector(model, demo.names, tmp_path)
        for batch in batches:
            collector.add(batch)
        results.append(collector.finish())
    assert results[0].missing_share[5:].any()
    assert not results[0].missing_share[:5].any()
    assert results[0].missing_share == pytest.approx(results[1].missing_share)
    assert (results[0].known_hash == results[1].known_hash).all()
