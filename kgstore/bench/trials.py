"""Measure one technique on one series. This runs in worker processes, without store or disk access."""

import copy
import time
import warnings
from bdb import BdbQuit
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np

from kgstore._utils.arrays import Floats, Ints, iter_batch_slices
from kgstore.embedders.base import Embedder
from kgstore.embedders.distances import Vectors, compute_pairwise_distances
from kgstore.embedders.registry import embedder as unfitted_copy
from kgstore.errors import KgstoreError, KgstoreWarning
from kgstore.graphs.graphset import GraphSet
from kgstore.messages import Message
from kgstore.perturbations.series import Series

from .scores.base import Score, SeriesDistances
from .scores.registry import BUILT_IN, compute_scores

TIMINGS = ("embed_seconds", "compare_seconds")
DistanceFunction = Callable[[int, range], Floats]
"""Returns the distances from the graph at one index to the graphs in a range of indices."""

_BATCH_ENTRIES = 20_000_000
_WARM_UP_TRIPLES = 1000
_warmed_up_types: set[type] = set()


@dataclass(frozen=True)
class Trial:
    """The result of one technique on one series, or on one similarity experiment.

    technique, experiment, length, repeat: the trial's key. `repeat` is zero-based.
    status: "ok", "failed", or "skipped" if the experiment does not apply to the data. `error` has the reason.
    warnings: the messages of the technique's warnings.
    distances, control: from the unchanged graph to each graph of the series and of its control.
    scores: by name, with `embed_seconds` and `compare_seconds`. A score that does not apply is None.
    main_score: the name of the score that answers this experiment's question.
    traceback: the stack trace, if the trial raised an exception.
    output: the tail of what the technique printed in its worker process.
    invented_hierarchy: whether synthetic parents or equivalents were generated for the series.

    A similarity experiment has no length, and sets these fields:

    intervals, chance: by score, its 95% confidence interval and its chance level.
    resampled: the main score on each bootstrap resample. All techniques use the same resamples.
    size_correlation: Spearman's correlation of distance with the difference in graph size.
    tested_on: a description of the test cases.
    """

    technique: str
    experiment: str
    length: int | None
    repeat: int
    status: Literal["ok", "failed", "skipped"] = "ok"
    error: str | None = None
    distances: list[float] = field(default_factory=list)
    control: list[float] | None = None
    positions: list[int] = field(default_factory=list)
    scores: dict[str, float | None] = field(default_factory=dict)
    main_score: str | None = None
    warnings: list[str] = field(default_factory=list)
    traceback: str = ""
    output: str = ""
    invented_hierarchy: bool = False
    intervals: dict[str, list[float]] = field(default_factory=dict)
    chance: dict[str, float | None] = field(default_factory=dict)
    resampled: list[float | None] = field(default_factory=list)
    size_correlation: float | None = None
    tested_on: str = ""

    def to_json(self) -> dict[str, Any]:
        """Return the stored record. `message_parts` has the structure of messages that name parameters."""
        messages = [Message(text) for text in (self.error or "", *self.warnings)]
        parts = [message.to_json() for message in messages if message.references]
        return asdict(self) | ({"message_parts": parts} if parts else {})

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        """Restore the result of `to_json`."""
        messages = map(Message.from_json, record.pop("message_parts", []))
        restored: dict[Any, Any] = {message: message for message in messages}
        trial = cls(**record)
        warning_messages = [restored.get(text, text) for text in trial.warnings]
        return replace(trial, error=restored.get(trial.error, trial.error), warnings=warning_messages)

    @property
    def key(self) -> tuple[str, str, int | None, int]:
        return self.technique, self.experiment, self.length, self.repeat

    @property
    def is_shortened(self) -> bool:
        """Whether the series has fewer graphs than `length`."""
        return self.length is not None and 0 < len(self.distances) < self.length

    @property
    def seconds(self) -> float:
        return sum(self.scores.get(name) or 0 for name in TIMINGS)


def train_embedder(embedder: Embedder, graphs: GraphSet) -> tuple[Embedder, dict[str, Any]]:
    """Fit `embedder` on `graphs`, and return it with a record of the training."""
    with collect_warnings() as messages:
        start_time = time.perf_counter()
        embedder.fit(graphs)
    record = {"seconds": time.perf_counter() - start_time, "graphs": len(graphs), "warnings": messages}
    return embedder, embedder.fit_report | record


def measure_series(
    embedder: Embedder, series: Series, sample: GraphSet | None, scores: Sequence[Score] = BUILT_IN
) -> dict[str, Any]:
    """Return the measured fields of a Trial. `sample` has the reference graphs that scale `drift`."""
    graphs = GraphSet.concat([part for part in (series.graphs, series.control, sample) if part is not None])
    sample_start = len(graphs) - (0 if sample is None else len(sample))
    if embedder.trains_once:
        embedder = copy.copy(embedder)  # other trials share the trained model
        embedder.hierarchy_ = graphs.hierarchy  # includes the synthetic terms of this series
    warm_up(embedder, graphs)

    with collect_warnings() as messages:
        start_time = time.perf_counter()
        compute_distances = _embed(embedder, graphs)
        embed_end_time = time.perf_counter()
        origin_distances = compute_distances(0, range(sample_start))
        compare_end_time = time.perf_counter()
        between_graphs = [
            distance
            for first in range(sample_start, len(graphs) - 1)
            for distance in compute_distances(first, range(first + 1, len(graphs)))
        ]

    distances = origin_distances[: len(series)]
    control = origin_distances[len(series) :]
    measurement = SeriesDistances(
        distances,
        series.should_move,
        control if series.control else None,
        series.graphs.content_hashes != series.control.content_hashes if series.control else None,
        None if sample is None else np.array(between_graphs),
    )
    timings = {
        "embed_seconds": embed_end_time - start_time,
        "compare_seconds": compare_end_time - embed_end_time,
    }
    return {
        "distances": distances.tolist(),
        "control": control.tolist() or None,
        "positions": list(series.positions),
        "scores": compute_scores(scores, measurement) | timings,
        "warnings": messages,
    }


def _embed(embedder: Embedder, graphs: GraphSet) -> DistanceFunction:
    """Fit `embedder` unless it is already trained, and compute vectors if they determine its distances."""
    vectors = None
    if embedder.has_vectors and (embedder.has_vector_distances or not embedder.trains_once):
        vectors = embedder.vectors(graphs, fit=not embedder.trains_once)
    elif not embedder.trains_once:
        embedder.fit(graphs)

    def compute_distances(first: int, others: range) -> Floats:
        if vectors is not None and embedder.has_vector_distances:
            query = vectors[first : first + 1]
            row_batches = _batch_rows(vectors, np.array(others))
            matrix = np.hstack(
                [compute_pairwise_distances(query, vectors[rows], embedder.metric) for rows in row_batches]
            )
        else:
            matrix = np.asarray(
                embedder.distances(graphs[first], graphs[others.start : others.stop]), np.float64
            )
        return _check_finite(matrix, embedder)[0]

    return compute_distances


def _batch_rows(vectors: Vectors, rows: Ints) -> list[Ints]:
    """Split `rows` into batches to limit copying: the sparse vectors of large graphs take gigabytes."""
    if isinstance(vectors, np.ndarray):
        return [rows]
    return [rows[batch] for batch in iter_batch_slices(np.diff(vectors.indptr)[rows], _BATCH_ENTRIES)]


def _check_finite(distances: Floats, embedder: Embedder) -> Floats:
    if not np.isfinite(distances).all():
        raise KgstoreError(f"{embedder.name} returned a distance that is not finite.")
    return distances


def warm_up(embedder: Embedder, graphs: GraphSet) -> None:
    """Embed two small graphs once per process, so that timings exclude importing gensim or torch."""
    if type(embedder) in _warmed_up_types:
        return
    _warmed_up_types.add(type(embedder))
    pair = graphs[:2]
    pair = pair.filter_triples(np.arange(len(pair.s)) - pair.offsets[pair.graph] < _WARM_UP_TRIPLES)
    try:
        with collect_warnings():
            model = embedder if embedder.trains_once else unfitted_copy(embedder)
            compute_distances = _embed(model, pair)
            compute_distances(0, range(2))
    except BdbQuit:
        raise
    except Exception:  # two graphs may be too few; a real error recurs in the trial
        return


@contextmanager
def collect_warnings() -> Iterator[list[str]]:
    """Yield a list that receives the distinct KgstoreWarning messages when the block exits."""
    messages: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", KgstoreWarning)
        yield messages
    messages += dict.fromkeys(Message(entry.message) for entry in caught if entry.category is KgstoreWarning)
