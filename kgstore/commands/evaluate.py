"""`evaluate`: scores techniques on predicting labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import kgstore
from kgstore._utils.defaults import SIMILARITY_TECHNIQUE
from kgstore._utils.formatting import format_number
from kgstore.io.output_formats import FIGURE_FORMATS, MODEL_FORMATS, PREDICTION_FORMATS
from kgstore.messages import Message
from kgstore.rdf.term_formatter import TermFormatter

from .base import (
    USE,
    Context,
    DisplayOptions,
    Formatter,
    GraphOptions,
    LabelledRows,
    ParameterOptions,
    Result,
    Table,
    command,
    create_source_formatter,
    option,
    seed_option,
    tabulate_frame,
    technique_option,
)
from .base.label_options import LabelOptions
from .base.runs import render_score_rows

MAX_PRINTED_LABELS = 12


@dataclass(kw_only=True)
class EvaluateOptions(DisplayOptions, ParameterOptions, LabelOptions, GraphOptions):
    label_predicate: str | None = option(
        "Take the labels from the KG, and hide them from embedders.", kind="predicate"
    )
    techniques: Sequence[str] | None = technique_option("similarity")
    save_model: str | None = option(
        "Save the best technique and its predictor.",
        formats=MODEL_FORMATS,
        label="Save the model",
        initial="model.npz",
    )
    regression: bool | None = option(
        "Whether the labels are numbers to predict. By default, numbers with over 100 values are.",
        label="Labels are",
        choice_labels=("detected", "classes", "numbers"),
    )
    test: str | None = option(
        "A table of the graphs to test on.",
        kind="input",
        label="Test graphs",
        default_text="cross-validation",
    )
    folds: int = option("The folds of cross-validation.", default=10, minimum=2, conflicts=("test",))
    repeats: int = option("The rounds of cross-validation.", default=3, minimum=1, conflicts=("test",))
    seed: int = seed_option(default=0)
    out: str | None = option(
        "The best technique's predictions for held-out graphs, as .csv, .parquet or .ttl.",
        formats=PREDICTION_FORMATS,
        label="Write to",
    )
    map: str | None = option(
        "A 2-D map of the graphs by label, as .png, .svg or .pdf.", formats=FIGURE_FORMATS
    )


@command(USE, title="Classify", order=110)
def run_evaluate(options: EvaluateOptions, context: Context) -> Result:
    """Score techniques on predicting the graphs' classes or numbers, and save the best as a model."""
    names = list(dict.fromkeys(options.techniques or [SIMILARITY_TECHNIQUE]))
    parameters = options.parse_params(names)
    defaults = {"seed": options.seed, "infer": options.infer}
    embedders = [kgstore.embedder(name, **defaults | parameters.get(name, {})) for name in names]
    source = context.open_source(options.source, options)
    graphs, labels = kgstore.labelled_graphs(
        source,
        options.get_selection(),
        table=options.labels,
        column=options.label_column,
        predicate=options.label_predicate,
        features=options.features or (),
        regression=options.regression,
    )
    evaluation = kgstore.evaluate(
        graphs,
        labels,
        embedders,
        features=options.features or (),
        regression=options.regression,
        test=options.test,
        folds=options.folds,
        repeats=options.repeats,
        seed=options.seed,
        save_model=options.save_model,
        out=options.out,
        progress=context.progress,
    )
    if options.map:
        context.progress("Drawing the map", 0, None)
        evaluation.save_map(options.map)

    # The classes are hidden from the graphs, so their labels come from the source.
    terms = create_source_formatter(source, graphs.prefixes, options.language, options.ontology or ())
    label_counts = None if "r2" in evaluation.scores.columns else dict(Counter(labels).most_common())
    notes = [Message(t"{name} failed: {error}") for name, error in evaluation.errors.items()]
    if len(names) > 1 and (options.save_model or options.out):
        notes.append(Message(f"The files are for {evaluation.best}, which scored best."))
    document = {
        "protocol": evaluation.protocol,
        "graphs": len(graphs),
        "labels": label_counts,
        "best": evaluation.best,
        "excluded": list(graphs.selection.exclude),
        "scores": render_score_rows(evaluation.scores, lambda row: evaluation.errors[row["technique"]]),
        "recalls": None if evaluation.recalls is None else LabelledRows(evaluation.recalls, terms),
    }
    tables = _create_tables(evaluation, terms)
    return Result(evaluation.protocol, tables, notes, document, exit_code=int(bool(evaluation.errors)))


def _create_tables(evaluation: kgstore.Evaluation, terms: TermFormatter) -> list[Table]:
    format_score = partial(format_number, decimals=3)
    score = "r2" if "r2" in evaluation.scores.columns else "accuracy"
    scores = evaluation.scores.drop_nulls(score)
    columns = {
        "technique": scores["technique"],
        "R²" if score == "r2" else score: scores[score],
        "95% interval": scores.select(f"{score}_low", f"{score}_high").rows(),
    }
    if score == "accuracy":
        columns["balanced accuracy"] = scores["balanced_accuracy"]
    formatters: dict[str, Formatter] = dict.fromkeys(
        ("R²", "accuracy", "balanced accuracy", "recall"), format_score
    )
    formatters["95% interval"] = lambda bounds: " to ".join(map(format_score, bounds))
    formatters["label"] = terms
    tables = [Table("Scores", columns, formatters)]
    if evaluation.predictions is not None:
        tables.append(tabulate_frame("Held-out predictions", evaluation.predictions, terms, printed_rows=0))
    if evaluation.recalls is not None and evaluation.best:
        recalls = (
            evaluation.recalls.filter(technique=evaluation.best).drop("technique").sort("recall", "label")
        )
        tables.append(
            Table(f"Recall of {evaluation.best}", recalls.to_dict(), formatters, MAX_PRINTED_LABELS)
        )
    return tables
