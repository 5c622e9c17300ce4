"""Collect a run's failures, skipped trials, warnings and printed output as notes."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kgstore._utils.formatting import format_range, format_score
from kgstore.messages import Message

from .run import Run
from .summary import FAILED, NOTE_KINDS, OUTPUT, SHORTENED, SKIPPED, TRAINING, WARNING, Note


@dataclass(frozen=True)
class _Occurrence:
    """One trial's or one training's contribution to a note. `file` contains the traceback and the output."""

    kind: str
    reason: str
    location: str
    traceback: str = ""
    output: str = ""
    file: Path | None = None


def collect_notes(run: Run) -> list[Note]:
    """Return one note for each kind and reason, most severe first."""
    groups = defaultdict(list)
    for occurrence in (*_iter_trial_occurrences(run), *_iter_training_occurrences(run)):
        groups[occurrence.kind, occurrence.reason].append(occurrence)
    notes = [_merge_occurrences(occurrences, run.folder) for occurrences in groups.values()]
    return sorted(notes, key=lambda note: NOTE_KINDS.index(note.kind))


def _merge_occurrences(occurrences: list[_Occurrence], run_directory: Path) -> Note:
    first = occurrences[0]
    reason = first.reason
    attachments = [name for name in ("traceback", "output") if getattr(first, name)]
    if first.file and attachments:
        file = first.file.relative_to(run_directory).as_posix()
        period = "" if reason.endswith(".") else "."
        reason = Message(t"{reason}{period} See the {' and the '.join(attachments)} in the run's {file}.")
    return Note(
        first.kind,
        reason,
        list(dict.fromkeys(occurrence.location for occurrence in occurrences)),
        0 if first.kind == TRAINING else len(occurrences),
        first.output + first.traceback,
    )


def _iter_trial_occurrences(run: Run) -> Iterator[_Occurrence]:
    trials = run.trials
    actual_lengths = defaultdict(set)
    for trial in trials:
        if trial.is_shortened:
            actual_lengths[trial.experiment, trial.length].add(len(trial.distances))

    for trial in trials:
        location = f"{trial.technique} on {trial.experiment}"
        if trial.status == "failed":
            file = run.get_path("trials", *trial.key)
            yield _Occurrence(FAILED, str(trial.error), location, trial.traceback, trial.output, file)
        elif trial.status == "skipped":
            yield _Occurrence(SKIPPED, str(trial.error), trial.experiment)
        elif trial.output:
            reason = f"{trial.technique} printed text."
            file = run.get_path("trials", *trial.key)
            yield _Occurrence(OUTPUT, reason, location, output=trial.output, file=file)
        if trial.is_shortened:
            lengths = format_range(actual_lengths[trial.experiment, trial.length])
            reason = "The graphs offer too few edits for the length asked."
            yield _Occurrence(SHORTENED, reason, f"{trial.experiment} has {lengths} of {trial.length}")
        for message in trial.warnings:
            yield _Occurrence(WARNING, message, location)


def _iter_training_occurrences(run: Run) -> Iterator[_Occurrence]:
    for label, record in run.training.items():
        for message in filter(
            None, [*record["warnings"], _describe_held_out_quality(record), record.get("note")]
        ):
            yield _Occurrence(TRAINING, str(message), label)
        if output := record.get("output"):
            file = run.get_path("training", label)
            yield _Occurrence(TRAINING, f"{label} printed text.", label, output=output, file=file)


def _describe_held_out_quality(record: dict[str, Any]) -> str | None:
    if record.get("held_out") is None or record.get("untrained") is None:
        return None
    trained = format_score(record["held_out"])
    untrained = format_score(record["untrained"])
    measure = f", as {record['measure']}" if record.get("measure") else ""
    return f"On held-out pairs it scores {trained} trained and {untrained} untrained{measure}."
