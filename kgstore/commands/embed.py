"""`embed`: writes a vector file."""

from dataclasses import dataclass
from typing import Literal

import kgstore
from kgstore._utils.formatting import format_count, format_percent, format_value
from kgstore.io.output_formats import MODEL_FORMATS, VECTOR_FORMATS

from .base import USE, Context, GraphOptions, Result, StreamOptions, TechniqueOptions, command, option


@dataclass(kw_only=True)
class EmbedOptions(StreamOptions, TechniqueOptions, GraphOptions):
    out: str = option(
        "The vectors, as .csv, .parquet or .npz.",
        formats=VECTOR_FORMATS,
        label="Write to",
        initial="vectors.parquet",
        is_required=True,
    )
    save_model: str | None = option(
        "Also save the fitted model, to embed new graphs in the same space.",
        formats=MODEL_FORMATS,
        label="Save the model",
    )
    layout: Literal["columns", "list"] = option(
        "For Parquet: a column for each number, or one list column, as vector databases take.",
        default="columns",
    )
    update: bool = option("Embed only the graphs that are new to the file or have changed.", default=False)


@command(USE, title="Export vectors", order=100)
def run_embed(options: EmbedOptions, context: Context) -> Result:
    """Write one vector for each graph, beside its IRI. A run that was killed resumes."""
    embedder = options.create_embedder()
    written = kgstore.embed_into(
        context.get_source(options),
        options.out,
        embedder,
        update=options.update,
        save_model=options.save_model,
        layout=options.layout,
        progress=context.progress,
        **options.get_non_defaults(StreamOptions),
        **options.get_selection_keywords(),
    )
    model = written.model
    reused_count = written.graphs - written.embedded
    notes = [f"{format_count(written.graphs, 'vector')} of {written.width:,} numbers, by {model.name}."]
    if options.update:
        embedded = format_count(written.embedded, "graph")
        notes.append(f"Embedded {embedded}, kept {reused_count:,} and dropped {written.dropped:,}.")
        if not (options.model or options.save_model):
            notes.append(f"The model is in {options.out}.model.npz, for the next update.")
    elif reused_count:
        notes.append(f"Resumed: {reused_count:,} of them were left by an earlier run.")
    if options.model and written.embedded:
        notes.append(f"The model had not seen {format_percent(written.unseen)} of their features.")
    if model.fit_report:
        facts = (f"{key.replace('_', ' ')}: {format_value(value)}" for key, value in model.fit_report.items())
        notes.append(f"The fit: {'; '.join(facts)}.")
    document = {
        "graphs": written.graphs,
        "width": written.width,
        "technique": model.name,
        "out": options.out,
        "embedded": written.embedded,
        "kept": reused_count,
        "dropped": written.dropped,
        "unseen": written.unseen,
        "fit": model.fit_report,
    }
    return Result(notes=notes, document=document)
