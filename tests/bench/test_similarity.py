"""Test the similarity experiments and their verdict against brute force, SciPy and scikit-learn."""

import json
import shlex
from dataclasses import dataclass
from itertools import combinations, permutations

import numpy as np
import polars as pl
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score
from support import EX, build_graphs, cli

import kgstore
from kgstore.bench.similarity.ranking import compute_expected_outcome
from kgstore.rdf import ntriples
from kgstore.retrieval.graph_distances import SHORTLIST_SIZE


@dataclass(kw_only=True, eq=False)
class Constant(kgstore.Embedder):
    name = "constant"

    def _transform(self, graphs):
        return np.ones((len(graphs), 2))


@dataclass(kw_only=True, eq=False)
class SizeDifference(kgstore.Embedder):
    name = "size-difference"

    def _distances(self, graphs, others):
        return abs(graphs.sizes[:, None] - others.sizes).astype(float)


def get_score_row(run, technique, experiment):
    return run.scores.row(
        by_predicate=(pl.col("technique") == technique) & (pl.col("experiment") == experiment), named=True
    )


def get_graph_name(index):
    return f"{EX}g{index:04}"


@pytest.fixture(scope="module")
def cases():
    """48 graphs, each with 3 of the 8 signs of its disease (`index % 4`) and some random signs."""
    generator = np.random.default_rng(0)
    turtles = []
    for index in range(48):
        disease_signs = generator.choice(8, 3, replace=False) + 8 * (index % 4)
        signs = {*disease_signs, *generator.integers(32, size=generator.integers(1, 9))}
        turtles.append(
            " ".join(f":c{index} :shows :c{index}s{n} . :c{index}s{n} a :Sign{n} ." for n in signs)
        )
    return build_graphs(*turtles)


@pytest.mark.parametrize(
    ("nearer_count", "tied_count", "correct_count"), [(0, 1, 1), (0, 5, 1), (3, 5, 2), (0, 6, 3), (2, 4, 4)]
)
def test_tie_outcome_is_mean_over_permutations(nearer_count, tied_count, correct_count):
    ranks = np.array(
        [nearer_count + 1 + min(order[:correct_count]) for order in permutations(range(tied_count))]
    )
    assert compute_expected_outcome(nearer_count, tied_count, correct_count) == pytest.approx(
        ((1 / ranks).mean(), (ranks == 1).mean())
    )


def test_retrieval_deduplicates_and_scores_constant_at_chance():
    graphs = build_graphs(*(f":x{n} a :Kind{n % 5} ; :has [ a :Part ] ." for n in range(20)))
    run = kgstore.benchmark(graphs, Constant(), experiments="retrieval", jobs=0)
    row = get_score_row(run, "constant", "retrieval")
    assert row["mrr"] == pytest.approx(row["chance"]) == sum(1 / rank for rank in range(1, 6)) / 5
    recommendation = kgstore.recommend(run, "similarity")
    assert recommendation.technique is None and "No technique is clearly above chance" in str(recommendation)


def test_retrieval_is_skipped_for_indistinguishable_graphs():
    run = kgstore.benchmark(
        build_graphs(*(f":x{n} a :A ." for n in range(5))), "wl", experiments="retrieval", jobs=0
    )
    assert {trial.status for trial in run.trials} == {"skipped"}
    assert "needs 3 graphs that differ" in str(kgstore.recommend(run, "similarity"))


def test_verdict_reports_entity_labels_baselines_and_size_correlation(cases):
    run = kgstore.benchmark(
        cases, [kgstore.embedder("wl", rounds=0), SizeDifference(), "bag"], experiments="retrieval", jobs=0
    )
    recommendation = kgstore.recommend(run, "similarity")
    row = get_score_row(run, "wl", "retrieval-by-type")
    assert (recommendation.technique, recommendation.entity_labels) == ("wl", "type")
    assert (
        recommendation.command
        == "kgstore similar SOURCE --entity-labels type --technique wl --param wl.rounds=0"
    )
    assert "The baseline bag does" in str(recommendation)
    assert "mostly follows graph size for size-difference." in str(recommendation)
    assert row["chance"] < row["mrr_low"] < row["mrr"] < row["mrr_high"]
    assert kgstore.recommend(run).technique is None


def test_type_labelled_graphs_get_no_by_type_variant(cases):
    run = kgstore.benchmark(cases.with_entity_labels("type"), "wl", experiments="retrieval", jobs=0)
    assert run.experiments == ["retrieval"]
    assert kgstore.recommend(run, "similarity").entity_labels == "type"


def test_pairs_scores_match_scipy_and_scikit_learn(cases):
    first, second = np.array(list(combinations(range(48), 2))).T
    is_same_class = (first % 4 == second % 4).astype(int)
    pairs = [
        (get_graph_name(a), get_graph_name(b), value)
        for a, b, value in zip(first, second, is_same_class, strict=True)
    ]
    run = kgstore.benchmark(cases, ["wl", SizeDifference()], experiments="pairs", pairs=pairs, jobs=0)
    for model in (kgstore.embedder("wl"), SizeDifference()):
        similarity = -model.fit(cases).distances(cases)[first, second].round(9)
        row = get_score_row(run, model.name, "pairs")
        assert row["auc"] == pytest.approx(roc_auc_score(is_same_class, similarity), abs=1e-4)
        assert row["spearman"] == pytest.approx(spearmanr(is_same_class, similarity)[0], abs=1e-4)
        assert (row["main_score"], row["chance"]) == ("auc", 0.5)


def test_neighbours_excludes_same_group_and_computes_chance(cases):
    label = np.arange(48) % 4
    group = np.arange(48) // 8
    labels = pl.DataFrame({"graph": cases.names, "label": label, "group": group})
    run = kgstore.benchmark(cases, ["random", Constant()], experiments="neighbours", labels=labels, jobs=0)
    distances = kgstore.embedder("random").fit(cases).distances(cases)
    distances[group[:, None] == group] = np.inf
    is_correct = label[distances.argsort(axis=1)] == label[:, None]
    row = get_score_row(run, "random", "neighbours")
    assert row["precision_at_1"] == pytest.approx(is_correct[:, 0].mean())
    assert row["mrr"] == pytest.approx((1 / (1 + is_correct.argmax(axis=1))).mean())
    assert (
        row["chance"]
        == pytest.approx(10 / 40)
        == get_score_row(run, "constant", "neighbours")["precision_at_1"]
    )


def test_ground_truth_overrides_retrieval(cases):
    pairs = [
        (get_graph_name(a), get_graph_name(b), -abs(cases.sizes[a] - cases.sizes[b]))
        for a, b in combinations(range(30), 2)
    ]
    run = kgstore.benchmark(cases, ["wl", SizeDifference()], experiments="retrieval", pairs=pairs, jobs=0)
    assert (
        get_score_row(run, "wl", "retrieval-by-type")["mrr"]
        > get_score_row(run, "size-difference", "retrieval")["mrr"]
    )
    assert kgstore.recommend(run, "similarity").technique == "size-difference"


def test_trained_technique_reranks_only_shortlist(cases):
    comparison_counts = []

    @dataclass(kw_only=True, eq=False)
    class Trained(Constant):
        trains_once = True

        def _distances(self, graphs, others):
            comparison_counts.append(len(graphs) * len(others))
            rows, columns = (
                np.array([int(name[-4:]) % 4 for name in side.names]) for side in (graphs, others)
            )
            return (rows[:, None] != columns).astype(float)

    run = kgstore.benchmark(cases, Trained(), experiments="neighbours", labels=np.arange(48) % 4, jobs=0)
    assert get_score_row(run, "constant", "neighbours")["precision_at_1"] == 1
    assert max(comparison_counts) == SHORTLIST_SIZE


@pytest.mark.parametrize("leak_kind", ["labels", "classes as pairs", "links as pairs"])
def test_leaked_ground_truth_is_rejected(leak_kind):
    leaked_values = [
        f":g{n ^ 1:04}" if leak_kind == "links as pairs" else f":value{n % 2}" for n in range(40)
    ]
    graphs = build_graphs(
        *(f":g{n:04} :tells {value} ; :has :x{n % 7} ." for n, value in enumerate(leaked_values))
    )
    ground_truth = {
        "labels": {"labels": np.arange(40) % 2},
        "classes as pairs": {
            "pairs": [
                (get_graph_name(a), get_graph_name(b), a % 2 == b % 2) for a, b in combinations(range(40), 2)
            ]
        },
        "links as pairs": {
            "pairs": [
                (get_graph_name(a), get_graph_name(b), a ^ 1 == b) for a, b in combinations(range(40), 2)
            ]
        },
    }[leak_kind]
    options = {"experiments": "pairs" if "pairs" in ground_truth else "neighbours", "jobs": 0, **ground_truth}
    with pytest.raises(kgstore.KgstoreError, match="tells"):
        kgstore.benchmark(graphs, "wl", **options)
    assert kgstore.benchmark(graphs, "wl", features="tells", **options).trials[0].status == "ok"


@pytest.mark.parametrize(
    ("options", "pattern"),
    [
        ({"experiments": "pairs"}, "`pairs=`"),
        ({"pairs": [(get_graph_name(0), get_graph_name(1), "high")]}, "high"),
        (
            {"pairs": [(get_graph_name(0), get_graph_name(n), 1) for n in range(1, 9)]},
            "not all equally similar",
        ),
        (
            {
                "pairs": [
                    (get_graph_name(0), get_graph_name(1), "1,200"),
                    (get_graph_name(0), get_graph_name(2), "900"),
                ]
            },
            "1,200",
        ),
        ({"labels": list(range(48))}, "`labels=`"),
    ],
)
def test_invalid_ground_truth_is_rejected_before_run_creation(cases, tmp_path, options, pattern):
    with pytest.raises(kgstore.KgstoreError, match=pattern):
        kgstore.benchmark(cases, "wl", out=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def test_edited_pairs_table_invalidates_run(cases, tmp_path):
    table = tmp_path / "pairs.csv"
    options = {"experiments": "pairs", "jobs": 0, "out": tmp_path / "run"}
    rows = "".join(f"{get_graph_name(0)};{get_graph_name(n)};0,{n}\r\n" for n in range(1, 9))
    table.write_text(f"\ufeffA;B;Similarity\r\n{rows}", encoding="utf-8")
    kgstore.benchmark(cases, "wl", pairs=table, **options)
    table.write_text(f"a;b;similarity\n{rows.replace('0,8', '0')}", encoding="utf-8")
    with pytest.raises(kgstore.KgstoreError, match="pairs or labels"):
        kgstore.benchmark(cases, "wl", pairs=table, **options)


def test_verdict_reports_only_synthetic_hierarchy():
    turtles = [" ".join(f":x{n}y{m} a :Cat ." for m in range(4)) for n in range(4)]
    for schema, is_invented in (("", True), (":Cat rdfs:subClassOf :Animal .", False)):
        graphs = build_graphs(*turtles, schema=schema)
        run = kgstore.benchmark(graphs, "schema-sketch", experiments="schema", lengths=4, repeats=2, jobs=0)
        assert ("The hierarchy was invented" in str(kgstore.recommend(run))) == is_invented


def test_cli_gives_both_verdicts_and_reproducible_run_directory(cases, tmp_path):
    (tmp_path / "cases.nq").write_text(ntriples.to_text(cases.quads()))
    (tmp_path / "labels.tsv").write_text(
        "graph\tlabel\n" + "".join(f"{get_graph_name(n)}\t{n % 4}\n" for n in range(48))
    )
    (tmp_path / "half.ru").write_text(
        "PREFIX kg: <urn:kgstore:>\n"
        "DELETE { ?s a ?o } WHERE { ?s a ?o FILTER(kg:random(?s) < kg:fraction()) }"
    )
    options = "--technique wl --experiment add --length 4 --labels labels.tsv --damage half.ru --out run"
    first = json.loads(
        cli("benchmark", "cases.nq", *options.split(), "--jobs=0", "--json", cwd=tmp_path).stdout
    )
    assert first["recommended"] == {"change": "wl", "similarity": "wl"}
    assert first["verdicts"]["similarity"]["tested_on"].startswith("your labels: 48 graphs")
    assert shlex.split(first["verdicts"]["similarity"]["command"])[:3] == ["kgstore", "similar", "cases.nq"]
    for file in ("labels.tsv", "half.ru"):
        (tmp_path / file).unlink()
    repeated = cli("run", "run/experiment.toml", "--out", "run", "--json", cwd=tmp_path)
    assert json.loads(repeated.stdout)["scores"] == first["scores"]


def test_label_predicate_is_excluded_from_graphs_and_command(tmp_path):
    rows = (f'<{get_graph_name(n)}> <{EX}tells> "{n % 2}" ; <{EX}has> <{EX}x{n % 7}> .\n' for n in range(40))
    (tmp_path / "kg.ttl").write_text("".join(rows))
    (tmp_path / "labels.tsv").write_text(
        "graph\tlabel\n" + "".join(f"{get_graph_name(n)}\t{n % 2}\n" for n in range(40))
    )
    settings = kgstore.Settings(source=str(tmp_path / "kg.ttl"), labels=tmp_path / "labels.tsv")
    with pytest.warns(kgstore.KgstoreWarning, match="tells"):
        graphs = settings.load_graphs()
    assert set(graphs.triples()["p"]) == {f"<{EX}has>"}
    arguments = kgstore.Runner(graphs, settings, out=tmp_path / "run").run.settings.format_source_arguments(
        "iri"
    )
    assert arguments[1::2] == ["--roots", "--exclude"] and "tells" in arguments[-1]
