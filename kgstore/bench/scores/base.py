"""Define `Score` and the measurement types that scores are computed from."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Literal

from kgstore._utils.formatting import format_number
from kgstore.errors import UsageError
from kgstore.messages import Option

if TYPE_CHECKING:
    from kgstore._utils.arrays import Bools, Floats

Grade = Literal["good", "fair", "poor"]


@dataclass(frozen=True)
class SeriesDistances:
    """The distances that a technique measured on one series.

    distances: from the unchanged graph to each graph of the series, starting with itself.
    should_move: False if every distance should be zero.
    control: from the unchanged graph to each graph of the control series, if there is one.
    differs_from_control: for each step, whether the graphs of the series and of its control differ.
    between_graphs: pairwise distances in a sample of the collection; measured only if not `should_move`.
    """

    distances: Floats
    should_move: bool = True
    control: Floats | None = None
    differs_from_control: Bools | None = None
    between_graphs: Floats | None = None


@dataclass(frozen=True)
class Rankings:
    """The outcome of ranking the collection by a technique's distance from each query.

    reciprocal_ranks: for each query, the reciprocal rank of the nearest correct answer.
    nearest_is_right: for each query, 1 if the nearest graph is a correct answer, and otherwise 0.

    If distances tie, each value is the mean over all permutations of the tied graphs.
    """

    reciprocal_ranks: Floats
    nearest_is_right: Floats


@dataclass(frozen=True)
class RatedPairs:
    """The distances that a technique measured on the user's rated pairs of graphs.

    distances: the technique's distance for each pair.
    similarity: the user's rating of each pair; higher means more similar.
    """

    distances: Floats
    similarity: Floats


@dataclass(frozen=True, kw_only=True)
class Score:
    """A metric of a trial. `register_score` adds it to every later run.

    name: its column in `run.scores`.
    title: its heading in the report.
    meaning: what it measures, as a phrase that starts in lower case.
    compute: returns the value for a measurement, or None if the score does not apply.
    reads: the measurement type, or types, that `compute` accepts.
    bounds: its minimum and maximum, with None for unbounded. Intervals are clipped to these.
    chance, perfect: the values of a random and of a perfect technique.
    chance_at: the condition under which `chance` holds, if it varies, such as "length 10".
    chance_is_computed: whether the chance level depends on the data and is stored with each trial.
    good, fair: the minimum quality that is graded as good, and as fair.
    paper: its counterpart in Bonte et al., if any.
    """

    name: str
    title: str
    meaning: str
    compute: Callable[[Any], float | None] | None
    reads: type | tuple[type, ...] = SeriesDistances
    bounds: tuple[float | None, float | None] = (0, 1)
    chance: float
    perfect: float
    chance_at: str = ""
    chance_is_computed: bool = False
    good: float = 0.95
    fair: float = 0.7
    paper: str = ""

    def __post_init__(self) -> None:
        if self.chance == self.perfect:
            raise UsageError(
                t"Score {self.name}: {Option('chance')} and {Option('perfect')} must differ; "
                t"both are {self.chance}."
            )

    @property
    def higher_is_better(self) -> bool:
        return self.perfect > self.chance

    @property
    def scale(self) -> str:
        if self.chance_is_computed:
            return f"{format_number(self.perfect)} is perfect, and chance depends on the data"
        scale = f"{format_number(self.perfect)} is perfect, {format_number(self.chance)} is chance"
        return f"{scale} at {self.chance_at}" if self.chance_at else scale

    @property
    def legend(self) -> str:
        return f"{self.name}: {self.meaning} ({self.scale})"

    def quality(self, value: float) -> float:
        """Map `value` to the scale that all scores share: from 0 to 1, where 0.5 is chance and 1 is perfect.

        The mapping is linear if the worst value is bounded. Otherwise quality approaches 0 asymptotically.
        """
        span = self.perfect - self.chance
        worst = self.bounds[0] if self.higher_is_better else self.bounds[1]
        if worst is None:
            return 1 / (1 + max((self.perfect - value) / span, 0))
        return min(max((value + (span - self.chance)) / (2 * span), 0), 1)

    def classify_value(self, value: float) -> Grade:
        return self.classify_quality(self.quality(value))

    def classify_quality(self, quality: float) -> Grade:
        if quality >= self.good:
            return "good"
        return "fair" if quality >= self.fair else "poor"

    def to_json(self) -> dict[str, Any]:
        """Return the fields other than code, so that a stored run can be shown without the plug-in."""
        names = (field.name for field in fields(self) if field.name not in ("compute", "reads"))
        return {name: getattr(self, name) for name in names}

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Score:
        values: dict[str, Any] = record | {"bounds": tuple(record["bounds"])}
        return cls(compute=None, **values)
