"""`benchmark`: scores techniques on a source."""

from collections.abc import Sequence
from dataclasses import dataclass

import kgstore
from kgstore.errors import UsageError
from kgstore.messages import Option

from .base import CHOOSE, Context, GraphOptions, ParameterOptions, Result, command, option, seed_option
from .base.label_options import LabelOptions
from .base.runs import RunOptions, execute_run, scheduler_option


@dataclass(kw_only=True)
class TrialOptions(LabelOptions):
    """The options that are fields of `kgstore.Settings` under the same name."""

    techniques: Sequence[str] | None = option(
        "A technique to score.", kind="technique", default_text="all, with the baselines"
    )
    experiments: Sequence[str] | None = option(
        "A built-in name or a .ru file.", kind="experiment", default_text="all built in"
    )
    pairs: str | None = option(
        "Ground truth on similarity: a table of a, b and similarity. Adds the experiment pairs.", kind="input"
    )
    damage: str | None = option(
        "A .ru file that damages the copies in retrieval.", kind="input", default_text="built in"
    )
    lengths: Sequence[int] | None = option("Graphs in a series.", default_text="10 and 100")
    repeats: int = option("Series for each experiment and length.", default=5)
    seed: int = seed_option(default=0)
    time_limit: float | None = option(
        "Seconds for one trial.", metavar="SECONDS", default_text="600", label="Trial limit"
    )
    script_time_limit: float | None = option(
        "Seconds for one scripted series.", metavar="SECONDS", default_text="60", label="Script limit"
    )


@dataclass(kw_only=True)
class BenchmarkOptions(RunOptions, ParameterOptions, TrialOptions, GraphOptions):
    scheduler: str | None = scheduler_option()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.features and not (self.labels or self.pairs):
            raise UsageError(
                t"{Option('features')} has no effect without {Option('labels')} or {Option('pairs')}."
            )


@command(CHOOSE, order=30)
def run_benchmark(options: BenchmarkOptions, context: Context) -> Result:
    """Find the technique for measuring change, and the one for finding similar graphs.

    In --param, values with commas form a grid. --labels adds the experiment neighbours.
    """
    settings = kgstore.Settings(
        source=options.source,
        selection=options.get_selection(),
        infer=options.infer,
        **options.get_read_keywords(),
        **options.get_non_defaults(TrialOptions),
    )
    grids = {
        technique: {name: value.split(",") if "," in value else value for name, value in values.items()}
        for technique, values in options.parse_params(settings.techniques).items()
    }
    return execute_run(settings.changed(params=grids), options, context, options.scheduler)
