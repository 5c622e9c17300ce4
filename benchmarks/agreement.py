"""Measures the agreement of the benchmark with ground truth on real tasks, for docs/results.md.

    python agreement.py            the techniques' scores and the verdicts, on all tasks
    python agreement.py TASK...    the same for some tasks, printed instead of written
    python agreement.py --series   the agreement in rank, which also runs variants and the paper's series

Runs are cached in work/agreement and are resumed; delete that directory after changing a technique.
"""

import argparse
import json
import warnings
from dataclasses import dataclass
from statistics import fmean

from measure import WORK_DIRECTORY
from pages import README, write_table
from scipy.stats import spearmanr
from specialists import compute_resnik_scores
from tasks import HEADLINE_TASKS, TEXT_TASKS

import kgstore
from kgstore.bench.verdicts.similarity import compute_verdict_for_tasks

# simgnn and gmn are left out: scoring them on the truths alone would take longer than all the rest.
PAPER_TECHNIQUES = ["wl", "dgk", "graph2vec", "ge-fsg"]
RIVALS = [*PAPER_TECHNIQUES, "tfidf"]
KGSTORE_TECHNIQUES = ["schema-profile", "schema-sketch"]
BASELINES = ["bag", "triples", "size", "random"]
VARIANTS = [
    kgstore.embedder("wl", rounds=2),
    kgstore.embedder("schema-profile", rarity=0),
    kgstore.embedder("schema-sketch", size=0, identity=0),
]
TECHNIQUES = [*KGSTORE_TECHNIQUES, *RIVALS, *BASELINES]
ALL_TASKS = HEADLINE_TASKS | TEXT_TASKS
VERDICT_TABLES = {"verdicts": [*RIVALS, *KGSTORE_TECHNIQUES], "verdicts among rivals": RIVALS}
PAPER_EXPERIMENTS = ["add", "delete", "substitute", "entity", "schema"]
# Agreeing that these two are the worst would be too easy.
UNRANKED = ("size", "random")
HEADLINES = {
    "patients": "the nearest patient has the same diagnosis",
    "yeast, interaction": "two proteins interact (AUC)",
    "yeast, family": "proteins share families (Spearman)",
    "sts": "sentences mean the same, STS (Spearman)",
    "sick": "the same, SICK",
    "parking": "hours have alike sensor readings (Spearman)",
    "nci1": "the nearest molecule has the same activity",
}


@dataclass(frozen=True)
class TaskMeasurement:
    """run: has retrieval. truth: by technique and entity labels."""

    run: kgstore.Run
    truth: dict[tuple[str, str], float]


def measure_task(task, with_series=False):
    """Measure `task`. A collection's first task shares its run and fits with the unsupervised experiments."""
    directory = WORK_DIRECTORY / "agreement" / ("series" if with_series else "verdicts")
    if task.kind == "matches":
        run = run_benchmark(task, [*KGSTORE_TECHNIQUES, *RIVALS], ["retrieval"], directory / task.data)
        return TaskMeasurement(run, score_matches(task, run, directory / f"{task.data}.json"))
    techniques = [*TECHNIQUES, *VARIANTS] if with_series else TECHNIQUES
    experiments = ["retrieval", *PAPER_EXPERIMENTS] if with_series else ["retrieval"]
    first = next(other for other in ALL_TASKS.values() if other.data == task.data)
    truth_experiment = "pairs" if task.kind == "pairs" else "neighbours"
    run = run_benchmark(first, techniques, experiments, directory / first.table)
    truth_run = (
        run if task is first else run_benchmark(task, techniques, [truth_experiment], directory / task.table)
    )
    return TaskMeasurement(run, collect_scores(truth_run, truth_experiment, task.score_name))


def run_benchmark(task, techniques, experiments, output_directory):
    ground_truth = {} if task.kind == "matches" else {task.kind: task.path}
    run = kgstore.benchmark(
        task.graphs,
        techniques,
        experiments=experiments,
        lengths=10,
        repeats=3,
        out=output_directory,
        **ground_truth,
    )
    assert all(trial.status != "failed" for trial in run.trials), {trial.error for trial in run.trials}
    return run


def score_matches(task, run, cache_path):
    """Return the score on `task` of each technique and entity labels that `run` tested."""
    if not cache_path.exists():
        rows = [
            [technique, entity_labels, task.score(kgstore.embedder(technique), entity_labels)]
            for technique, entity_labels in collect_scores(run, "retrieval", "mrr")
        ]
        cache_path.write_text(json.dumps(rows))
    rows = json.loads(cache_path.read_text())
    return {(technique, entity_labels): score for technique, entity_labels, score in rows}


def collect_scores(run, experiment, score):
    experiments = {experiment: "iri", f"{experiment}-by-type": "type"}
    return {
        (row["technique"], experiments[row["experiment"]]): row[score]
        for row in run.scores.to_dicts()
        if row["experiment"] in experiments
    }


def format_choice(choice, truth):
    technique, entity_labels = choice
    return f"`{technique}`{' by type' if entity_labels == 'type' else ''}, {truth[choice]:.3f}"


def compare_verdict_with_best(measured, techniques):
    verdict = compute_verdict_for_tasks(measured.run, ["retrieval"], [*techniques, *BASELINES])
    truth = {choice: score for choice, score in measured.truth.items() if choice[0] in techniques}
    best = max(truth, key=truth.get)
    if verdict.technique is None:
        return ["no verdict", format_choice(best, truth), ""]
    choice = verdict.technique, verdict.entity_labels
    return [format_choice(choice, truth), format_choice(best, truth), f"{truth[best] - truth[choice]:.3f}"]


def compute_agreements(measured):
    """Return Spearman's correlation with ground truth: of the series, and of retrieval on three subsets."""
    retrieval = collect_scores(measured.run, "retrieval", "mrr")
    series = {(name, "iri"): quality for name, quality, *_ in kgstore.recommend(measured.run).ranking.rows()}
    entries = [choice for choice in retrieval if choice[0] not in UNRANKED]
    by_iri = [choice for choice in entries if choice[1] == "iri"]
    external_entries = [choice for choice in entries if not choice[0].startswith("schema-")]

    def correlate(scores, choices):
        return spearmanr(
            [scores[choice] for choice in choices], [measured.truth[choice] for choice in choices]
        )[0]

    return [
        correlate(series, by_iri),
        *(correlate(retrieval, subset) for subset in (by_iri, entries, external_entries)),
    ]


def format_truth_rows(measured, techniques):
    """Return one row per technique, with its score on each task under its defaults."""
    return [
        [f"`{technique}`", *(f"{entry.truth[technique, 'iri']:.3f}" for entry in measured.values())]
        for technique in techniques
    ]


def write_headline(measured, resnik):
    rows = []
    for name, measurement in measured.items():
        truth = measurement.truth
        best = max((choice for choice in truth if choice[0] in PAPER_TECHNIQUES), key=truth.get)
        ours, tfidf = (f"{truth[technique, 'iri']:.3f}" for technique in ("schema-profile", "tfidf"))
        rows.append([HEADLINES[name], ours, tfidf, format_choice(best, truth), resnik.get(name, "")])
    rivals = ["`tfidf`", "the best of four from the paper", "Resnik, for ontologies"]
    write_table("headline", ["task", "`schema-profile`", *rivals], rows, README)


def measure_and_print_tasks(names):
    measured = {}
    for name in names:
        measured[name] = measure_task(ALL_TASKS[name])
        for marker, techniques in VERDICT_TABLES.items():
            print(name, marker, *compare_verdict_with_best(measured[name], techniques), sep=" | ", flush=True)
    return measured


def write_verdict_tables():
    measured = measure_and_print_tasks(ALL_TASKS)
    for marker, techniques in VERDICT_TABLES.items():
        rows = [[name, *compare_verdict_with_best(entry, techniques)] for name, entry in measured.items()]
        write_table(marker, ["task", "recommended", "best by the truth", "behind by"], rows)

    headline = {name: measured[name] for name in HEADLINE_TASKS}
    resnik = {name: f"{score:.3f}" for name, score in compute_resnik_scores().items()}
    resnik_row = ["Resnik", *(resnik.get(name, "") for name in headline)]
    write_table(
        "real tasks", ["technique", *headline], [*format_truth_rows(headline, TECHNIQUES), resnik_row]
    )
    write_headline(headline, resnik)
    text = {name: measured[name] for name in TEXT_TASKS}
    write_table("text tasks", ["technique", *text], format_truth_rows(text, [*KGSTORE_TECHNIQUES, *RIVALS]))


def write_agreement_table():
    measured = {name: measure_task(task, with_series=True) for name, task in HEADLINE_TASKS.items()}
    values = {name: compute_agreements(measurement) for name, measurement in measured.items()}
    values["mean"] = list(map(fmean, zip(*values.values(), strict=True)))
    headings = ["task", "the paper's series", "`retrieval`", "… also by type", "… also by type, without ours"]
    rows = [[name, *(f"{value:.2f}" for value in correlations)] for name, correlations in values.items()]
    write_table("agreement", headings, rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    group = parser.add_mutually_exclusive_group()
    group.add_argument("tasks", nargs="*", choices=ALL_TASKS, metavar="TASK")
    group.add_argument("--series", action="store_true")
    arguments = parser.parse_args()
    if arguments.series:
        write_agreement_table()
    elif arguments.tasks:
        measure_and_print_tasks(arguments.tasks)
    else:
        write_verdict_tables()


if __name__ == "__main__":
    warnings.simplefilter("ignore", kgstore.KgstoreWarning)
    main()
