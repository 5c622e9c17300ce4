"""Provide the trial filters, sentences and suggested commands that both verdicts use."""

import shlex
from dataclasses import fields

from kgstore import __version__
from kgstore._utils.options import format_cli_value
from kgstore._utils.urls import is_masked
from kgstore.bench.run import Run
from kgstore.bench.summary import RankingEntry, Verdict
from kgstore.bench.trials import Trial
from kgstore.embedders.registry import load_embedder_class
from kgstore.errors import KgstoreError, format_list

NO_SCORES_MESSAGE = "No technique has a score to compare."


def select_trials(run: Run, question: str) -> list[Trial]:
    return [
        trial for trial in run.trials if run.experiment_definitions[trial.experiment].question == question
    ]


def is_tested(run: Run, question: str) -> bool:
    return any(experiment.question == question for experiment in run.experiment_definitions.values())


def create_unfinished_verdict(run: Run, question: str, ranking: list[RankingEntry]) -> Verdict | None:
    """Return an empty verdict, with a resume command if possible; None if `run` is finished."""
    finished_count = len(run.trials)
    source = run.settings.source
    if finished_count >= run.planned:
        return None
    sentences = [
        f"No verdict on {question}.",
        f"The run is unfinished: {finished_count:,} of {run.planned:,} trials.",
        *describe_failures(select_trials(run, question)),
    ]
    can_resume = source and run.manifest["versions"]["kgstore"] == __version__
    resume_command = ["kgstore", "run", str(run.folder / "experiment.toml"), "--out", str(run.folder)]
    if source and is_masked(source):
        resume_command += ["--source", "URL"]
    return Verdict(None, sentences, ranking, command=shlex.join(resume_command) if can_resume else "")


def describe_failures(trials: list[Trial]) -> list[str]:
    failed = list(dict.fromkeys(trial.technique for trial in trials if trial.status == "failed"))
    return [f"Some trials failed for {format_list(failed)}."] if failed else []


def describe_omitted_techniques(run: Run) -> list[str]:
    omitted = run.manifest.get("omitted_techniques")
    return [f"Not compared, since gensim was not installed: {format_list(omitted)}."] if omitted else []


def format_all(names: list[str]) -> str:
    """Join `names` without truncation, so that a verdict names every technique of a tie."""
    return format_list(names, len(names))


def describe_baselines(unbeaten: dict[str, float], quality: float) -> list[str]:
    """Name the `unbeaten` baselines, given with their qualities; `quality` is the recommended one's."""
    if not unbeaten:
        return []
    names = format_all(list(unbeaten))
    subject = f"The baselines {names} do" if len(unbeaten) > 1 else f"The baseline {names} does"
    is_behind = round(min(unbeaten.values()), 2) < round(quality, 2)
    return [f"{subject} {'as well, within noise' if is_behind else 'at least as well'}."]


def format_next_command(run: Run, subcommand: str, label: str, entity_labels: str) -> str:
    """Return the `subcommand` call that uses the technique as tested; empty if the CLI cannot express it."""
    metadata = run.techniques[label]
    format_source_arguments = run.settings.format_source_arguments(entity_labels)
    try:
        parameters = get_non_default_parameters(run, label)
    except KgstoreError:  # the technique was passed as an object and is not registered
        return ""
    if format_source_arguments is None:
        return ""
    arguments = ["kgstore", subcommand, *format_source_arguments, "--technique", metadata["name"]]
    for name, value in parameters.items():
        arguments += ["--param", f"{metadata['name']}.{name}={format_cli_value(value)}"]
    return shlex.join(arguments)


def get_non_default_parameters(run: Run, label: str) -> dict[str, object]:
    """Return the parameters of the technique `label` that differ from their defaults."""
    metadata = run.techniques[label]
    defaults = {field.name: field.default for field in fields(load_embedder_class(metadata["name"]))}
    return {name: value for name, value in metadata["params"].items() if value != defaults.get(name, value)}
