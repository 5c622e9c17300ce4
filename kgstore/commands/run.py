"""`run`: the benchmark of an experiment file."""

from dataclasses import dataclass

import kgstore

from .base import CHOOSE, Context, Result, argument, command, option
from .base.runs import RunOptions, execute_run, scheduler_option


@dataclass(kw_only=True)
class RunFileOptions(RunOptions):
    file: str = argument("EXPERIMENT.toml", "See `kgstore init`.", kind="input")
    source: str | None = option(
        "Replaces the file's source, such as a URL that was saved with ***.", kind="source"
    )
    scheduler: str | None = scheduler_option()


@command(CHOOSE, order=40)
def run_experiment_file(options: RunFileOptions, context: Context) -> Result:
    """Run the benchmark that an experiment file describes."""
    settings = kgstore.Settings.read(options.file, source=options.source)
    return execute_run(settings, options, context, options.scheduler)
