"""The options, execution and result that `benchmark`, `run` and `demo` share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import kgstore
from kgstore._utils.options import render_message
from kgstore.errors import KgstoreError, warn
from kgstore.io.file_kinds import RDF_RESULTS
from kgstore.io.files import require_path
from kgstore.io.outputs import Output, check_outputs
from kgstore.messages import Message

from .context import Context
from .options import Options, option
from .result import Result

if TYPE_CHECKING:
    import polars as pl

    from kgstore.bench.run import Run
    from kgstore.bench.summary import RunSummary

jobs_option = partial(
    option,
    "Worker processes. 0 runs the trials in this process, where a debugger can stop in them.",
    default_text="one for each core",
)
scheduler_option = partial(
    option, "Run the trials on this Dask scheduler.", metavar="ADDRESS", conflicts=("jobs",)
)


@dataclass(kw_only=True)
class RunOptions(Options):
    out: str | None = option(
        "The run directory. An unfinished run resumes. "
        "With a .ttl name, the scores are written there as RDF, and the directory is the default.",
        kind="output",
        metavar="DIR",
        default_text="one in runs/",
    )
    jobs: int | None = jobs_option()
    full: bool = option(
        "Also print each score as measured, the curves, timings and all notes.", default=False
    )


@dataclass(frozen=True, kw_only=True)
class RunResult(Result):
    """A run's summary, which the CLI fits to the terminal unless `is_full`."""

    run: Run
    summary: RunSummary
    is_full: bool


def execute_run(
    settings: kgstore.Settings, options: RunOptions, context: Context, scheduler: str | None = None
) -> RunResult:
    """Run or resume the benchmark. The exit code is 1 if a trial failed or none succeeded."""
    from kgstore.bench.summary_builder import build_summary

    out = Path(options.out) if options.out else None
    turtle_file = out if out and out.suffix.lower() == ".ttl" and not out.is_dir() else None
    # Report invalid settings before a large source is read.
    check_outputs([Output(turtle_file, RDF_RESULTS)], [])
    settings.create_embedders()
    settings.read_experiments()
    for file in filter(None, (settings.pairs, settings.labels)):
        require_path(file)
    context.progress("Reading", 0, None)
    graphs = settings.load_graphs(context.progress)
    runner = kgstore.Runner(
        graphs, settings, out=None if turtle_file else out, jobs=options.jobs, scheduler=scheduler
    )
    try:
        for index, event in enumerate(runner.events()):
            if index == 0 and event.done:
                warn(f"{runner.run.folder} already has {event.done} of {event.total} trials.")
            context.progress(f"{event.done}/{event.total} {event.message}", event.done, event.total)
    except KeyboardInterrupt:
        raise KgstoreError(f"Interrupted. The same command resumes the run in {runner.run.folder}.") from None
    run = runner.run
    summary = build_summary(run)
    statuses = {trial.status for trial in run.trials}
    return RunResult(
        run=run,
        summary=summary,
        is_full=options.full,
        document=_create_document(run, summary),
        notes=[f"Wrote the scores to {kgstore.write_report(run, turtle_file)}."] if turtle_file else [],
        exit_code=int("failed" in statuses or "ok" not in statuses),
    )


def render_score_rows(
    scores: pl.DataFrame, get_error: Callable[[dict[str, Any]], str]
) -> list[dict[str, Any]]:
    """Return the rows of `scores` for JSON, with flags in the messages of the column `error`.

    get_error: returns a row's `Message`, since a Polars column drops its references.
    """
    rows = scores.to_dicts()
    return [row | {"error": render_message(get_error(row))} if row["error"] else row for row in rows]


def _create_document(run: kgstore.Run, summary: RunSummary) -> dict[str, Any]:
    verdicts = {
        question: {
            "technique": verdict.technique,
            "reason": render_message(Message(" ").join(verdict.sentences)),
            "tested_on": verdict.tested_on or None,
            "entity_labels": verdict.entity_labels,
            "command": verdict.command or None,
        }
        for question, verdict in summary.verdicts.items()
    }
    qualities = [
        {"technique": row.technique, "question": heading.question}
        | {"experiment": entry.experiment or None, "quality": entry.value}
        for row in summary.matrix.rows
        for heading, entry in zip(summary.matrix.headings, row.entries, strict=True)
    ]
    return {
        "recommended": {question: verdict["technique"] for question, verdict in verdicts.items()},
        "verdicts": verdicts,
        "qualities": qualities,
        "scores": render_score_rows(
            run.scores,
            lambda row: summary.get_result(row["technique"], row["experiment"], row["length"]).error,
        ),
        "folder": str(run.folder),
        "training": run.training,
    }
