"""Define `kgstore.recommend()`, which returns a run's verdict on one question."""

from dataclasses import dataclass, replace

import polars as pl

from kgstore.errors import UsageError, format_suggestion
from kgstore.messages import Message, Option

from .run import Run
from .summary import Question, Verdict
from .verdicts.change import compute_change_verdict
from .verdicts.common import describe_omitted_techniques
from .verdicts.similarity import compute_similarity_verdict

_VERDICT_FUNCTIONS = {"change": compute_change_verdict, "similarity": compute_similarity_verdict}
_RANKING_SCHEMA = {
    "technique": pl.String,
    "quality": pl.Float64,
    "seconds": pl.Float64,
    "fixed_width": pl.Boolean,
    "is_baseline": pl.Boolean,
    "within_noise": pl.Boolean,
    "entity_labels": pl.String,
}


@dataclass(frozen=True)
class Recommendation:
    """A run's verdict on one question. `str()` joins its sentences.

    technique: the recommended technique, or None if the results support none.
    sentences: the recommendation and its reasons.
    ranking: `technique`, `quality`, `seconds`, `fixed_width`, `is_baseline`,
        `within_noise` (of the best technique) and `entity_labels`, best first.
    entity_labels: "iri" or "type": the setting to use the technique with.
    command: the suggested next shell command; empty if there is none.
    """

    technique: str | None
    sentences: list[str]
    ranking: pl.DataFrame
    entity_labels: str | None = None
    command: str = ""

    def __str__(self) -> str:
        return Message(" ").join(self.sentences)


def recommend(run: Run, question: Question = "change") -> Recommendation:
    """Return the recommended technique, with the reasons.

    run: the benchmark run. An unfinished run has a ranking but no recommendation.
    question: "change", for how far a graph has moved from what it was, or "similarity", for which other
        graphs are like it.
    """
    if question not in _VERDICT_FUNCTIONS:
        raise UsageError(
            t"Unknown {Option('question')} value {question}.{format_suggestion(question, _VERDICT_FUNCTIONS)}"
        )
    verdict = _compute_verdict(run, question)
    rows = [[getattr(entry, column) for column in _RANKING_SCHEMA] for entry in verdict.ranking]
    ranking = pl.DataFrame(rows, _RANKING_SCHEMA, orient="row")
    return Recommendation(
        verdict.technique, verdict.sentences, ranking, verdict.entity_labels, verdict.command
    )


def compute_verdicts(run: Run) -> dict[str, Verdict]:
    """Compute the verdicts of `run`, by question."""
    return {question: _compute_verdict(run, question) for question in _VERDICT_FUNCTIONS}


def _compute_verdict(run: Run, question: str) -> Verdict:
    verdict = _VERDICT_FUNCTIONS[question](run)
    omissions = describe_omitted_techniques(run) if verdict.ranking else []
    return replace(verdict, sentences=[*verdict.sentences, *omissions])
