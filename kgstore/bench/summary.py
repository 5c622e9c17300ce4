"""Define the summary of a run, which the CLI, the terminal UI and the report display.

The module has no heavy imports, because the terminal UI's main process loads it.
"""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from itertools import chain, zip_longest
from pathlib import Path
from typing import Literal

from kgstore._utils.formatting import format_score, format_seconds
from kgstore.errors import format_list
from kgstore.messages import Message

from .matrix import Matrix, MatrixRow
from .scores.base import Score

ResultKey = tuple[str, str, int | None]
"""A technique, an experiment and a length. An experiment without a series has the length None."""

Question = Literal["change", "similarity"]
QUESTIONS = {
    "change": "how far has a graph moved from what it was?",
    "similarity": "which other graphs are like this one?",
}
BY_TYPE_SUFFIX = "-by-type"
"""The name suffix of an experiment's variant with individuals labelled only by their types."""

FAILED = "Failed"
SKIPPED = "Skipped"
SHORTENED = "Shortened"
WARNING = "Warning"
OUTPUT = "Output"
TRAINING = "Training"
NOTE_KINDS = (FAILED, SKIPPED, SHORTENED, WARNING, OUTPUT, TRAINING)  # most severe first

TIMING_HEADINGS = ("technique", "quality", "embed s", "compare s", "train s", "width")
TIMING_EXPLANATION = (
    "Seconds to embed one series and to compare its graphs with the first, on series of full length and "
    "without a control where the run has any. Training happens once a run."
)
MAX_LISTED_LOCATIONS = 4


@dataclass(frozen=True)
class Mean:
    """A mean of `count` trials. `low` and `high` bound its 95% confidence interval, if it has one."""

    value: float
    low: float | None = None
    high: float | None = None
    count: int = 1

    @property
    def margin(self) -> str:
        """The larger half-width of the interval, such as "±.05"; empty without an interval."""
        if self.low is None or self.high is None:
            return ""
        return "±" + format_score(max(self.value - self.low, self.high - self.value)).removeprefix("0")


@dataclass(frozen=True)
class Result:
    """The aggregated repeats of one technique on one experiment and length.

    means: the defined scores, by name.
    status: why a score is missing: "failed", "undefined", "skipped" or "not run".
    is_shortened: whether any series was shorter than requested.
    chance: the chance level by score name, in a similarity experiment.
    """

    means: dict[str, Mean] = field(default_factory=dict)
    status: str = "not run"
    failed_count: int = 0
    is_shortened: bool = False
    error: str = ""
    chance: dict[str, float | None] = field(default_factory=dict)


@dataclass(frozen=True)
class RankingEntry:
    """A technique's entry in a verdict's ranking.

    seconds: the time for one series, including amortized training; or for one similarity experiment.
    within_noise: whether its difference from the best technique is not significant.
    entity_labels: the setting that `quality` was measured with.
    size_correlation: the rank correlation of its distance with the difference in size, if measured.
    """

    technique: str
    quality: float
    seconds: float
    fixed_width: bool
    is_baseline: bool
    within_noise: bool = True
    entity_labels: str = "iri"
    size_correlation: float | None = None

    @property
    def width(self) -> str:
        return "fixed" if self.fixed_width else "grows"


@dataclass(frozen=True)
class Verdict:
    """The answer to one question.

    technique: the recommended technique, or None if the results support none.
    sentences: the recommendation, followed by its reasons.
    ranking: best first.
    tested_on: a phrase that describes the test cases.
    entity_labels: the setting to use the technique with.
    command: the suggested next shell command.
    """

    technique: str | None
    sentences: list[str]
    ranking: list[RankingEntry] = field(default_factory=list)
    tested_on: str = ""
    entity_labels: str | None = None
    command: str = ""

    def find_entry(self, technique: str) -> RankingEntry | None:
        """Return the ranking entry of `technique`, or None if it is unranked."""
        return next((entry for entry in self.ranking if entry.technique == technique), None)

    @property
    def reasons(self) -> str:
        """The sentences after the recommendation, followed by `tested_on`."""
        tested_on = [f"Tested on {self.tested_on}."] if self.tested_on else []
        return Message(" ").join([*self.sentences[1:], *tested_on])

    def __str__(self) -> str:
        return Message(t"{self.sentences[0]} {self.reasons}")


@dataclass(frozen=True)
class Timing:
    """A technique's mean time in seconds for one series of a given length."""

    total: Mean
    embed: Mean
    compare: Mean
    is_shortened: bool


@dataclass(frozen=True)
class Note:
    """A failure, skipped trial, warning or other diagnostic of a run.

    locations: where it occurred, such as "wl on add".
    trial_count: the number of affected trials.
    details: the printed output and the traceback of the first affected trial.
    """

    kind: str
    reason: str
    locations: list[str]
    trial_count: int
    details: str = ""

    def __str__(self) -> str:
        return Message(t"{self.kind}: {self.reason} ({format_list(self.locations, MAX_LISTED_LOCATIONS)})")


@dataclass(frozen=True)
class RunSummary:
    """The results of a run so far. Each interface renders its messages with `render_message`.

    graph_description: a sentence that describes the selection and the number of graphs.
    statuses: the number of trials that are "ok", "failed" and "skipped".
    experiments: the names of all experiments.
    similarity_experiments: the names of the experiments without series.
    scores: by name.
    main_scores: by experiment.
    verdicts: by question.
    matrix: each technique's quality on each experiment.
    timings: by technique and length.
    train_seconds: by technique, for those that train once.
    """

    folder: Path
    graph_description: str
    planned: int
    statuses: dict[str, int]
    techniques: list[str]
    experiments: list[str]
    similarity_experiments: list[str]
    lengths: list[int]
    scores: dict[str, Score]
    main_scores: dict[str, Score]
    results: dict[ResultKey, Result]
    verdicts: dict[str, Verdict]
    matrix: Matrix
    timings: dict[tuple[str, int], Timing]
    train_seconds: dict[str, float]
    notes: list[Note]

    @property
    def done(self) -> int:
        return sum(self.statuses.values())

    @property
    def is_unfinished(self) -> bool:
        """Whether resuming would run any trial."""
        return self.done < self.planned or self.statuses["failed"] > 0

    @property
    def change_experiments(self) -> list[str]:
        """The names of the experiments with series."""
        return [name for name in self.experiments if name not in self.similarity_experiments]

    def select_best_rows(self, count: int) -> list[MatrixRow]:
        """Select `count` matrix rows: the recommended techniques, then the best on either question."""
        verdicts = self.verdicts.values()
        ranked = zip_longest(*([entry.technique for entry in verdict.ranking] for verdict in verdicts))
        names = [*(verdict.technique for verdict in verdicts), *chain(*ranked), *self.techniques]
        best = list(dict.fromkeys(filter(None, names)))[:count]
        return [row for row in self.matrix.rows if row.technique in best]

    def list_measured_scores(self, experiments: Collection[str]) -> list[Score]:
        """List the scores that have a value in any of `experiments`."""
        results = (result for key, result in self.results.items() if key[1] in experiments)
        names = {name for result in results for name in result.means}
        return [score for name, score in self.scores.items() if name in names]

    def get_chance(self, experiment: str, score: str) -> float | None:
        """Return the chance level of `score` in a similarity experiment; None before any trial ends."""
        values = (self.get_result(label, experiment, None).chance.get(score) for label in self.techniques)
        return next((value for value in values if value is not None), None)

    def get_score(self, experiment: str, name: str | None = None) -> Score:
        """Return the score `name` (by default the main one), with the chance level of `experiment`."""
        score = self.scores[name] if name else self.main_scores[experiment]
        chance = (
            self.get_chance(experiment, score.name) if experiment in self.similarity_experiments else None
        )
        return score if chance in (None, score.perfect) else replace(score, chance=chance)

    def list_similarity_columns(self, name: str) -> list[tuple[str, str, Score]]:
        """List the (heading, experiment, score) columns of the experiment `name` and its by-type variant."""
        experiments = {"": name, " by type": name + BY_TYPE_SUFFIX}
        main_score = self.main_scores[name].name
        other_scores = [
            score.name
            for score in self.list_measured_scores(experiments.values())
            if score.name != main_score
        ]
        return [
            (score + suffix, experiment, self.get_score(experiment, score))
            for score in (main_score, *other_scores)
            for suffix, experiment in experiments.items()
            if experiment in self.similarity_experiments
        ]

    def get_result(self, technique: str, experiment: str, length: int | None) -> Result:
        """Return the aggregated result. `length` is ignored for an experiment without series."""
        return self.results.get((technique, experiment, length)) or self.results[technique, experiment, None]

    def average_over_experiments(self, technique: str, score: str, length: int) -> float | None:
        results = (self.get_result(technique, experiment, length) for experiment in self.change_experiments)
        values = [result.means[score].value for result in results if score in result.means]
        return sum(values) / len(values) if values else None

    def format_timing_rows(self, length: int) -> list[tuple[str, ...]]:
        """Format the rows under TIMING_HEADINGS, in ranking order."""
        rows = []
        for entry in self.verdicts["change"].ranking:
            name = entry.technique
            if timing := self.timings.get((name, length)):
                seconds = (timing.embed.value, timing.compare.value, self.train_seconds.get(name))
                texts = ("none" if value is None else format_seconds(value) for value in seconds)
                rows.append((name, format_score(entry.quality), *texts, entry.width))
        return rows
