"""Describes the technique, the experiment and the score under the cursor of the Results tab."""

from kgstore._utils.formatting import format_count, format_score, format_seconds
from kgstore.bench.matrix import MatrixEntry, MatrixHeading
from kgstore.bench.summary import QUESTIONS

from .results import Results

Explanation = tuple[str, list[tuple[str, str]]]
"""A title, and terms with their meanings. A short panel shows only the first three lines."""
_OVERALL = {
    "change": "The mean quality over all series of edits.",
    "similarity": "The quality on your pairs or labels, or without them on retrieval.",
}


def explain_overall(results: Results, technique: str, heading: MatrixHeading) -> Explanation:
    question = heading.question
    verdict = results.verdicts[heading.question]
    title = f"{technique} on {question}"
    labels = ""
    if ranking_entry := verdict.find_entry(technique):
        rank = f"rank {verdict.ranking.index(ranking_entry) + 1} of {len(verdict.ranking)}"
        cost = f"{format_seconds(ranking_entry.seconds)} s {'a series' if question == 'change' else 'a test'}"
        title += f" · {rank} · {cost} · width {ranking_entry.width}"
        if ranking_entry.entity_labels == "type":
            labels = "This quality is with “Types only”: individuals are known only by their types."
    return title, [
        (technique, results.summaries.get(technique, "")),
        ("", labels),
        ("Tested on", verdict.tested_on and f"{verdict.tested_on}."),
        (question, f"{QUESTIONS[question].capitalize()} {_OVERALL[question]}"),
    ]


def explain_score(
    results: Results, technique: str, entry: MatrixEntry, length: int, name: str | None
) -> Explanation:
    """Describe the score `name` of `entry`, or the experiment's main score if `name` is None."""
    experiment = entry.experiment
    result = results.get_result(technique, experiment, length)
    score = results.get_score(experiment, name)
    title = f"{technique} on {experiment}"
    measured = ""
    if mean := result.means.get(score.name):
        title += f" · {score.name} {format_score(mean.value)}"
        if mean.low is not None and mean.high is not None:
            title += f" (95%: {format_score(mean.low)} to {format_score(mean.high)})"
        if experiment in results.change_experiments:
            shorter = ", or shorter" if result.is_shortened else ""
            measured = f"{format_count(mean.count, 'repeat')} at length {length}{shorter}."
    scale = f"{format_score(score.perfect)} is perfect, {format_score(score.chance)} is chance"
    return title, [
        ("Failed" if result.failed_count else "Skipped", result.error),
        (experiment, results.descriptions[experiment]),
        (score.name, f"{score.meaning} ({scale if score.chance_is_computed else score.scale})."),
        (technique, results.summaries.get(technique, "")),
        ("Measured", measured),
    ]
