"""Measures series, ablations and accuracies for docs/results.md, and writes them between their markers.

Arguments name the `SECTIONS` to redo. Runs are cached in work/runs and are reused while data and settings
are the same; delete that directory after changing a technique.
"""

import sys
import warnings

import polars as pl
from measure import WORK_DIRECTORY, get_data_path, load_mutag
from pages import write_table
from tasks import TASKS

import kgstore

KGSTORE_TECHNIQUES = ["schema-profile", "schema-sketch"]
PAPER_TECHNIQUES = ["wl", "dgk", "graph2vec", "ge-fsg", "simgnn", "gmn"]
GRADUAL = ["add", "delete", "substitute", "entity"]
PAPER_EXPERIMENTS = [*GRADUAL, "schema"]
SCHEMA = {
    "schema": "schema_score",
    "property": "schema_score",
    "class-distance": "spearman",
    "equivalent": "drift",
}
FILES = {"MUTAG": ("mutag.nt.gz", "mutag"), "AIFB": ("aifb-stripped.nt.gz", "aifb")}

# Bonte et al., at lengths 10 and 100: the five experiments of Tables 3 and 4, then the totals of 5 and 6.
PAPER = {
    "MUTAG": {
        "wl": ".9933 .7172 1 .9481 .8567 .691 1 1 .1112 .0101 .9338 68.4509",
        "dgk": ".8766 .4455 1 .6566 .5852 .4926 .9925 .9882 .4593 .0875 .8962 7.7421",
        "graph2vec": ".5985 .2412 .5967 .3178 .5067 .2613 .9925 .2633 .1112 .0226 2.2693 19.4116",
        "ge-fsg": ".137 .0273 .3167 .382 .5515 .1505 .4407 .0808 .3333 .0529 23.923 55.9493",
        "simgnn": ".1223 .0212 .2592 .0329 .3334 .0384 - - - - 985.2861 1166.1246",
        "gmn": "1 1 1 1 .7 .6079 .4445 .1508 .5556 .0505 42.0052 60.7575",
    },
    "AIFB": {
        "wl": ".99 .9 1 .9689 .99 .82 1 1 .1111 .0101 .1528 5.8411",
        "dgk": "1 .86 1 .9565 1 .79 .8888 .8333 .3333 .0929 .3508 2.2348",
        "graph2vec": ".6699 .25 .6799 .514 .6499 .22 .8888 .6555 .3222 .0373 .8978 4.7333",
        "ge-fsg": ".4 .02 .3 .1862 .1 .1 .2222 .1111 .3333 .0717 1.4074 2.6308",
        "gmn": "1 1 1 1 .99 .76 .8888 .1666 .2222 .0444 23.3624 46.2661",
    },
}
SKETCH_VARIANTS = {
    "defaults": {},
    "no ancestors": {"ancestors": 0},
    "no identity part": {"identity": 0},
    "no profile": {"profile": 0},
    "no two-hop features": {"two_hops": False},
    "no size": {"size": 0},
    "width 512": {"width": 512},
}
PROFILE_VARIANTS = {
    "defaults": {},
    "another seed": {"seed": 1},
    "empty hierarchy": {"hierarchy": False},
    "no rarity": {"rarity": 0},
    "no topics": {"topics": 0},
    "no words": {"words": 0},
    "no values": {"values": 0},
    "no links": {"links": 0},
    "no structure": {"structure": 0},
    "width 1,024": {"width": 1024},
}


def load_collection(name):
    if name == "BGS":
        return kgstore.open(get_data_path("bgs-geochronology.nt.gz")).split(root_class="skos:Concept")
    if name == "AIFB":
        return kgstore.open(get_data_path("aifb-stripped.nt.gz")).split(
            roots=get_data_path("aifb-labels.tsv")
        )
    return load_mutag() if name == "MUTAG" else kgstore.demo_graphs()


def load_labelled_graphs(name):
    file, stem = FILES[name]
    return kgstore.labelled_graphs(
        kgstore.open(get_data_path(file)), table=get_data_path(f"{stem}-labels.tsv")
    )


def run_benchmark(run_name, name, *techniques, **settings):
    run = kgstore.benchmark(
        load_collection(name), *techniques, out=WORK_DIRECTORY / "runs" / run_name, **settings
    )
    assert all(trial.status != "failed" for trial in run.trials), {trial.error for trial in run.trials}
    return run


def compute_mean(run, score, **filters):
    return run.trial_scores.filter(**filters)[score].mean()


def measure_paper_tables():
    # The settings of the code published with Bonte et al. Each technique's page lists the differences.
    published_settings = {
        "wl": {"rounds": 2},
        "dgk": {"rounds": 2, "width": 1, "window": 1},
        "graph2vec": {"rounds": 4, "min_count": 1, "epochs": 10},
        "ge-fsg": {
            "max_nodes": 3,
            "induced_nodes": 0,
            "min_support": 2,
            "epochs": 5,
            "learning_rate": 0.0025,
            "sample": 0.001,
        },
        "simgnn": {"steps": 40, "batch_size": 32, "bins": 0},
        "gmn": {"steps": 10, "batch_size": 20},
    }
    techniques = [*PAPER_TECHNIQUES, "schema-sketch", "random", "size", "bag", "triples"]
    for name, published_scores in PAPER.items():
        run = run_benchmark(
            f"paper-{name}", name, techniques, experiments=[*GRADUAL, *SCHEMA], params=published_settings
        )
        training = run.training
        rate_rows = []
        other_rows = []
        for technique in run.techniques:
            published = iter(published_scores.get(technique, "- " * 12).split())

            def format_with_published(ours, digits, published=published):
                value = next(published)
                return f"{ours:{digits}}" + ("" if value == "-" else f" ({float(value):{digits}})")

            cells = [(experiment, length) for experiment in PAPER_EXPERIMENTS for length in (10, 100)]
            rate_rows.append(
                [
                    technique,
                    *(
                        format_with_published(
                            compute_mean(
                                run, "record_rate", technique=technique, experiment=experiment, length=n
                            ),
                            ".2f",
                        )
                        for experiment, n in cells
                    ),
                ]
            )
            technique_scores = run.trial_scores.filter(
                pl.col("experiment").is_in(GRADUAL), technique=technique
            )
            seconds = [
                technique_scores.filter(length=n)
                .select(pl.col("embed_seconds") + pl.col("compare_seconds"))
                .mean()
                .item()
                for n in (10, 100)
            ]
            record = training.get(technique)
            trained = (
                f"{record['seconds']:.1f} s; {record['untrained']:.2f} → {record['held_out']:.2f}"
                if record
                else ""
            )
            scores = [
                compute_mean(run, score, technique=technique, experiment=experiment)
                for experiment, score in SCHEMA.items()
            ]
            scores.insert(
                0, compute_mean(run, "spearman", technique=technique, experiment="delete", length=10)
            )
            other_rows.append(
                [
                    technique,
                    *(f"{score:.2f}" for score in scores),
                    *(format_with_published(round(float(f"{s:.2g}"), 4), ".4g") for s in seconds),
                    trained,
                ]
            )
        write_table(
            f"{name} rates", ["technique", *(f"{experiment} {n}" for experiment, n in cells)], rate_rows
        )
        write_table(
            f"{name} rest",
            [
                "technique",
                "delete 10, Spearman",
                *SCHEMA,
                "seconds, 10",
                "seconds, 100",
                "training; held-out quality",
            ],
            other_rows,
        )


def measure_sketch():
    rivals = [
        kgstore.embedder("schema-sketch"),
        kgstore.embedder("schema-sketch", hierarchy=False),
        kgstore.embedder("schema-profile"),
        kgstore.embedder("wl", infer=True),
    ]
    rows = []
    for name in ("MUTAG", "AIFB", "demo", "BGS"):
        run = run_benchmark(f"sketch-{name}", name, rivals, experiments=[*SCHEMA, *GRADUAL], repeats=20)
        for label, title in zip(
            run.techniques,
            ["schema-sketch", "… empty hierarchy", "schema-profile", "wl --infer"],
            strict=True,
        ):
            technique_scores = run.scores.filter(technique=label)
            worst = [
                technique_scores.filter(experiment=experiment)[score].max()
                if score == "drift"
                else technique_scores.filter(experiment=experiment)[score].min()
                for experiment, score in SCHEMA.items()
            ]
            worst += [
                technique_scores.filter(experiment=experiment)["record_rate"].min() for experiment in GRADUAL
            ]
            rows.append([name, title, *("" if value is None else f"{value:.3f}" for value in worst)])
    write_table("sketch", ["data", "technique", *SCHEMA, *GRADUAL], rows)


def measure_sketch_ablation():
    variants = [kgstore.embedder("schema-sketch", **parameters) for parameters in SKETCH_VARIANTS.values()]
    columns = {
        "schema": "schema_score",
        "class-distance": "spearman",
        "substitute": "record_rate",
        "entity": "record_rate",
    }
    run = run_benchmark("ablation", "MUTAG", variants, experiments=list(columns), lengths=100, repeats=20)
    rows = [
        [
            title,
            *(
                f"{compute_mean(run, score, technique=label, experiment=experiment):.3f}"
                for experiment, score in columns.items()
            ),
        ]
        for title, label in zip(SKETCH_VARIANTS, run.techniques, strict=True)
    ]
    write_table("sketch ablation", ["variant", *columns], rows)


def measure_profile_ablation():
    rows = []
    for title, parameters in PROFILE_VARIANTS.items():
        scores = [task.score(kgstore.embedder("schema-profile", **parameters)) for task in TASKS.values()]
        rows.append([title, *(f"{score:.3f}" for score in scores)])
    write_table("profile ablation", ["variant", *TASKS], rows)


def format_accuracies(evaluation):
    scores = evaluation.scores.select("technique", "accuracy", "accuracy_low", "accuracy_high", "error")
    return {
        technique: "refused" if error else f"{value:.3f} ({low:.2f}–{high:.2f})"
        for technique, value, low, high, error in scores.rows()
    }


def write_accuracies(marker, columns):
    techniques = next(iter(columns.values()))
    rows = [[name, *(column.get(name, "") for column in columns.values())] for name in techniques]
    write_table(marker, ["technique", *columns], rows)


def measure_classification():
    cross_validated = {}
    fixed = {}
    for name, (_, stem) in FILES.items():
        graphs, labels = load_labelled_graphs(name)
        cross_validated[name] = format_accuracies(
            kgstore.evaluate(graphs, labels, [*KGSTORE_TECHNIQUES, *PAPER_TECHNIQUES])
        )
        test = get_data_path(f"{stem}-test.tsv")
        fixed[name] = format_accuracies(
            kgstore.evaluate(graphs, labels, [*KGSTORE_TECHNIQUES, "wl"], test=test)
        )
    nci1 = TASKS["nci1"]
    cross_validated["nci1"] = format_accuracies(
        kgstore.evaluate(nci1.graphs, nci1.path, [*KGSTORE_TECHNIQUES, "wl"])
    )
    write_accuracies("cross-validation", cross_validated)
    write_accuracies("fixed splits", fixed)


SECTIONS = {
    "paper": measure_paper_tables,
    "sketch": measure_sketch,
    "sketch_ablation": measure_sketch_ablation,
    "profile_ablation": measure_profile_ablation,
    "classification": measure_classification,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore", kgstore.KgstoreWarning)
    for section in sys.argv[1:] or SECTIONS:
        SECTIONS[section]()
