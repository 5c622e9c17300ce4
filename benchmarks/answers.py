"""Checks `survey` and `changes` against known answers on real data, for docs/results.md.

KGSTORE_TASKS names the directory with `parking` and `patients`, and KGSTORE_DATA the one with the BGS file.
"""

import gzip
import os
import random
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from null_collections import KINDS, generate_collection
from pages import write_table
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

import kgstore

TASKS = Path(os.environ["KGSTORE_TASKS"])
DATA = Path(os.environ["KGSTORE_DATA"])
SENSOR, RESULT = (f"<http://www.w3.org/ns/sosa/{name}>" for name in ("madeBySensor", "hasSimpleResult"))
TYPE = "<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>"
TOP = 3
# The tests and the thresholds were developed on seeds below 100.
NULL_SEEDS = range(1000, 1030)


def get_rank_and_reason(triples, graph):
    outliers = kgstore.survey(triples).outliers.with_row_index("rank", 1)
    return outliers.filter(graph=graph).select("rank", "reason").row(0)


def format_trials(trials):
    """Summarise `trials`: tuples of a rank, a reason, and a word that the reason must contain."""
    hits = sum(rank <= TOP and word in (reason or "") for rank, reason, word in trials)
    return f"{hits} of {len(trials)}; ranks {', '.join(str(rank) for rank, _, _ in trials)}"


def measure_planted_outliers(triples):
    sensors = triples.filter(p=SENSOR).select("s", sensor="o")
    readings = triples.with_row_index().filter(p=RESULT).join(sensors, on="s", maintain_order="left")
    readings = readings.with_columns(count=pl.col("o").str.extract(r"(\d+)").cast(int))
    for seed, count in enumerate((900, 3000, -50)):
        trials = []
        for number, (_, sensor_readings) in enumerate(
            readings.sort("sensor", "index").group_by("sensor", maintain_order=True)
        ):
            if sensor_readings["count"].min() <= count <= sensor_readings["count"].max():
                continue  # this garage really has such counts
            reading = sensor_readings.sample(1, seed=10 * seed + number).row(0, named=True)
            literal = f'"{count}"^^<http://www.w3.org/2001/XMLSchema#integer>'
            planted = triples.with_columns(triples["o"].clone().scatter(reading["index"], literal))
            garage = reading["sensor"].rpartition("/")[2].removesuffix(">")
            trials.append((*get_rank_and_reason(planted, reading["graph"]), garage))
        yield f"parking: {count} cars is in the top {TOP}, and its garage is named", format_trials(trials)
    for kind, predicate in (("class", TYPE), ("predicate", "<http://example.org/strayLink>")):
        trials = []
        for reading in readings.sample(2, seed=len(kind)).iter_rows(named=True):
            extra = {
                "graph": reading["graph"],
                "s": reading["s"],
                "p": predicate,
                "o": "<http://example.org/Stray>",
            }
            trials.append(
                (*get_rank_and_reason(pl.concat([triples, pl.DataFrame([extra])]), reading["graph"]), "Stray")
            )
        yield f"parking: a never-seen {kind} is in the top {TOP}, and is named", format_trials(trials)


def measure_planted_copies(triples):
    originals = triples["graph"].unique().sort().sample(10, seed=0).to_list()
    original_triples = triples.filter(pl.col("graph").is_in(originals))
    renamed = original_triples.with_columns(
        pl.col("graph") + "-renamed", pl.col("s").str.replace("/observation/", "/copy/")
    )
    exact = original_triples.with_columns(pl.col("graph") + "-exact")
    actual = {frozenset(group) for group in kgstore.survey(pl.concat([triples, renamed, exact])).duplicates}
    expected = {frozenset({name, f"{name}-renamed", f"{name}-exact"}) for name in originals}
    result = f"{len(actual & expected)} of {len(expected)}; {len(actual - expected)} other groups"
    yield "parking: an hour, its exact copy and a renamed copy form a group", result


def measure_diagnosis_clusters():
    graphs = kgstore.open(TASKS / "patients.nq.gz").split()
    labels = pl.read_csv(TASKS / "patients-labels.tsv", separator="\t")
    survey = kgstore.survey(graphs)
    truth = survey.clusters.join(labels, on="graph", maintain_order="left")["label"].to_numpy()
    kmeans = KMeans(len(set(truth)), n_init=10, random_state=0).fit_predict(survey.embedding.vectors)
    # Bands of size, as many as there are diagnoses, are what clusters that follow size would look like.
    bands = np.argsort(np.argsort(graphs.sizes, kind="stable")).astype(int) * len(set(truth)) // len(graphs)
    bands = pl.DataFrame({"size": graphs.sizes, "band": bands}).select(pl.min("band").over("size"))["band"]
    for name, clusters in (("survey", survey.clusters["cluster"]), ("k-means", kmeans)):
        rand, information = (
            score(truth, clusters) for score in (adjusted_rand_score, adjusted_mutual_info_score)
        )
        result = f"{len(set(clusters))} clusters; ARI {rand:.3f}, AMI {information:.3f}"
        yield f"patients: clusters of {name} against the diagnoses", result
    cluster_ami, diagnosis_ami = (
        adjusted_mutual_info_score(bands, groups) for groups in (survey.clusters["cluster"], truth)
    )
    yield (
        "patients: clusters against graph size",
        f"AMI {cluster_ami:.3f}; the diagnoses have {diagnosis_ami:.3f}",
    )


def measure_known_edits():
    text = gzip.decompress((DATA / "bgs-geochronology.nt.gz").read_bytes()).decode()
    lines = sorted({line for line in text.splitlines() if line.strip()})
    rng = random.Random(0)
    expected = []
    with tempfile.TemporaryDirectory() as directory:
        for version in range(1, 14):
            Path(directory, f"release-1.{version}.nt").write_text("\n".join(lines), encoding="utf-8")
            added, removed = (300, 400) if version == 9 else (rng.randint(10, 30), rng.randint(10, 30))
            rng.shuffle(lines)
            notes = [
                f'{line.split()[0]} <http://www.w3.org/2004/02/skos/core#note> "Note {version}.{number}" .'
                for number, line in enumerate(lines[:added])
            ]
            lines = lines[removed:] + notes
            expected.append((added, removed))
        steps = kgstore.changes(directory).steps
    exact = sum(
        actual == known
        for actual, known in zip(steps.select("added", "removed").rows(), expected, strict=False)
    )
    yield "BGS: steps counted exactly", f"{exact} of {steps.height}"
    yield "BGS: steps marked, where only that to 1.10 is large", ", ".join(steps.filter("unusual")["second"])


def measure_false_discoveries():
    surveys = [kgstore.survey(generate_collection(kind, seed)) for seed in NULL_SEEDS for kind in KINDS]
    has_clusters = np.array([result.cluster_summaries.height > 1 for result in surveys])
    has_outliers = np.array([result.outliers["unusual"].any() for result in surveys])
    counts = f"{has_clusters.sum()} with several clusters, {has_outliers.sum()} with an unusual graph"
    failure_count = (has_clusters | has_outliers).sum()
    yield "random collections: any false discovery", f"{failure_count} of {len(surveys)}; {counts}"


def main():
    parking = kgstore.open(TASKS / "parking.nq.gz").split().triples()
    rows = [
        *measure_known_edits(),
        *measure_planted_copies(parking),
        *measure_planted_outliers(parking),
        *measure_diagnosis_clusters(),
    ]
    write_table("answers", ["check", "result"], [*rows, *measure_false_discoveries()])


if __name__ == "__main__":
    main()
