"""`predict`: labels graphs with a saved predictor."""

from dataclasses import dataclass

import kgstore
from kgstore._utils.formatting import format_count
from kgstore.io.output_formats import PREDICTION_FORMATS

from .base import (
    USE,
    Context,
    DisplayOptions,
    GraphOptions,
    LabelledRows,
    Result,
    StreamOptions,
    command,
    create_source_formatter,
    option,
    tabulate_frame,
)

MAX_PRINTED_ROWS = 20


@dataclass(kw_only=True)
class PredictOptions(DisplayOptions, StreamOptions, GraphOptions):
    model: str = option(
        "A model that an evaluation saved.", kind="input", is_required=True, label="Saved model"
    )
    out: str | None = option(
        "The predictions, as .csv, .parquet or .ttl.",
        formats=PREDICTION_FORMATS,
        label="Write to",
        initial="predictions.csv",
    )


@command(USE, title="Predict", order=120)
def run_predict(options: PredictOptions, context: Context) -> Result:
    """Predict a class with its confidence, or a number with its 95% interval, for each graph."""
    from kgstore.supervised.predictor import Predictor

    predictor = Predictor.load(options.model)
    technique = predictor.embedder.name
    source = context.open_source(options.source, options)
    predictions = kgstore.predict(
        source,
        options.model,
        out=options.out,
        progress=context.progress,
        **options.get_non_defaults(StreamOptions),
        **options.get_selection_keywords(),
    )
    prefixes = {**source.prefixes, **predictor.prefixes}  # the model's prefixes abbreviate its classes
    terms = create_source_formatter(source, prefixes, options.language, options.ontology or ())
    table = tabulate_frame(
        "Predictions", predictions, terms, printed_rows=MAX_PRINTED_ROWS if options.out else None
    )
    return Result(
        f"{format_count(predictions.height, 'prediction')}, by {technique}.",
        [table],
        document={"technique": technique, "predictions": LabelledRows(predictions, terms)},
    )
