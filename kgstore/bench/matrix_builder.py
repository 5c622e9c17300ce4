"""Build the matrix of main scores from the same qualities that the verdicts use."""

from statistics import fmean

from .matrix import BY_TYPE_MARK, PARTIAL_FAILURE_MARK, Matrix, MatrixEntry, MatrixHeading, MatrixRow
from .run import Run
from .scores.base import Score
from .scores.series import INCREASE_RATE
from .scores.similarity import MRR
from .summary import BY_TYPE_SUFFIX, QUESTIONS, RunSummary
from .verdicts.change import Qualities, compute_series_qualities
from .verdicts.common import select_trials

# An overall quality is graded with the thresholds of the question's default score.
_GRADING_SCORES = {"change": INCREASE_RATE, "similarity": MRR}
_STATUSES_BY_SEVERITY = ("failed", "not run", "undefined", "skipped")


def build_score_matrix(run: Run, summary: RunSummary) -> Matrix:
    """Build a matrix with an overall column for each tested question, then one per experiment."""
    columns = {
        question: [
            experiment.name
            for experiment in run.experiment_definitions.values()
            if experiment.question == question and not experiment.by_type
        ]
        for question in QUESTIONS
    }
    headings = []
    for question, names in columns.items():
        if names:
            headings += [
                MatrixHeading(question, question, True),
                *(MatrixHeading(name, question) for name in names),
            ]
    qualities = compute_series_qualities(run, select_trials(run, "change"))
    rows = []
    for label, metadata in run.techniques.items():
        change_entries = [_create_change_entry(summary, qualities, label, name) for name in columns["change"]]
        suffix = BY_TYPE_SUFFIX if _is_better_by_type(run, summary, label) else ""
        similarity_entries = [
            _create_similarity_entry(summary, label, name + suffix) for name in columns["similarity"]
        ]
        entries = [
            *_prepend_overall_entry(summary, "change", label, change_entries),
            *_prepend_overall_entry(
                summary, "similarity", label, similarity_entries, BY_TYPE_MARK if suffix else ""
            ),
        ]
        rows.append(MatrixRow(label, metadata["is_baseline"], entries))
    return Matrix(headings, _sort_rows(rows, summary))


def _create_change_entry(
    summary: RunSummary, qualities: Qualities, label: str, experiment: str
) -> MatrixEntry:
    """Return the entry with the mean quality over all lengths and repeats."""
    results = [summary.get_result(label, experiment, length) for length in summary.lengths]
    score = summary.main_scores[experiment]
    if not any(score.name in result.means for result in results):
        return _create_missing_entry([result.status for result in results], experiment)
    quality = fmean(value for series, value in qualities[label].items() if series[0] == experiment)
    mark = PARTIAL_FAILURE_MARK if any(result.failed_count for result in results) else ""
    return _create_scored_entry(quality, score, mark, experiment)


def _create_similarity_entry(summary: RunSummary, label: str, experiment: str) -> MatrixEntry:
    result = summary.get_result(label, experiment, None)
    score = summary.get_score(experiment)
    if score.name not in result.means:
        return _create_missing_entry([result.status], experiment)
    return _create_scored_entry(score.quality(result.means[score.name].value), score, "", experiment)


def _prepend_overall_entry(
    summary: RunSummary, question: str, label: str, entries: list[MatrixEntry], mark: str = ""
) -> list[MatrixEntry]:
    """Return `entries` preceded by the overall entry of `question`; empty if `entries` is empty."""
    if not entries:
        return []
    if ranking_entry := summary.verdicts[question].find_entry(label):
        return [_create_scored_entry(ranking_entry.quality, _GRADING_SCORES[question], mark), *entries]
    return [_create_missing_entry([entry.status for entry in entries if entry.value is None]), *entries]


def _is_better_by_type(run: Run, summary: RunSummary, label: str) -> bool:
    entry = summary.verdicts["similarity"].find_entry(label)
    return entry is not None and entry.entity_labels != run.entity_labels


def _create_scored_entry(quality: float, score: Score, mark: str, experiment: str = "") -> MatrixEntry:
    return MatrixEntry(quality, score.classify_quality(quality), mark=mark, experiment=experiment)


def _create_missing_entry(statuses: list[str], experiment: str = "") -> MatrixEntry:
    """Return an entry without a value, with the most severe of `statuses`."""
    status = min(statuses, key=_STATUSES_BY_SEVERITY.index, default="undefined")
    return MatrixEntry(None, status=status, experiment=experiment)


def _sort_rows(rows: list[MatrixRow], summary: RunSummary) -> list[MatrixRow]:
    verdicts = summary.verdicts.values()
    recommended = {verdict.technique for verdict in verdicts}

    def get_sort_key(row: MatrixRow) -> tuple[bool, bool, float]:
        entries = filter(None, (verdict.find_entry(row.technique) for verdict in verdicts))
        return row.is_baseline, row.technique not in recommended, -sum(entry.quality for entry in entries)

    return sorted(rows, key=get_sort_key)
