"""Define the experiments and their main scores, and plan a run's trials."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from kgstore.graphs.graphset import GraphSet
from kgstore.perturbations.sampling import BUILT_IN as PERTURBATIONS
from kgstore.perturbations.scripts import Script

from .settings import ScriptEntry, Settings
from .summary import BY_TYPE_SUFFIX, Question


@dataclass(frozen=True)
class Experiment:
    """The definition of an experiment. Its fields are stored in run.json.

    main_score: the name of the score that represents it in the summary and in the verdict.
    question: the verdict that it contributes to.
    has_series: whether it runs for each length and repeat. If not, it has one trial, whose length is None.
    paper: the corresponding figure in Bonte et al., if any.
    by_type: whether it is the variant of another experiment with individuals labelled only by their types.
    """

    name: str
    main_score: str
    description: str = ""
    question: Question = "change"
    has_series: bool = True
    paper: str = ""
    by_type: bool = False

    @property
    def task(self) -> str:
        """`name` without the suffix of a by-type variant."""
        return self.name.removesuffix(BY_TYPE_SUFFIX) if self.by_type else self.name


BUILT_IN = {
    name: Experiment(
        name, perturbation.main_score, perturbation.__doc__ or "", paper=perturbation.paper_figure
    )
    for name, perturbation in PERTURBATIONS.items()
}
SIMILARITY_EXPERIMENTS = {
    name: Experiment(name, main_score, description, "similarity", has_series=False)
    for name, main_score, description in (
        ("retrieval", "mrr", "Finds a graph again from a damaged copy that has other names."),
        ("pairs", "spearman", "Compares distances with the similarities that you give for pairs of graphs."),
        ("neighbours", "precision_at_1", "Checks whether each graph's nearest graph has the same label."),
    )
}


def describe_experiment(name: str, script: Script | ScriptEntry | None = None) -> Experiment:
    """Return the definition of the built-in experiment `name`, or of `script` if that is not None."""
    if script is None:
        return SIMILARITY_EXPERIMENTS.get(name) or BUILT_IN[name]
    description = "Runs a SPARQL Update script once a step."
    if script.expect == "zero":
        return Experiment(name, "drift", description)
    return Experiment(name, "schema_score" if script.control else "increase_rate", description)


def describe_experiments(
    experiments: Mapping[str, str | Script], graphs: GraphSet, *, has_binary_ratings: bool = False
) -> list[Experiment]:
    """Return a run's definitions. Similarity experiments get by-type variants if that changes any label."""
    definitions = []
    for name, entry in experiments.items():
        experiment = describe_experiment(name, entry if isinstance(entry, Script) else None)
        if experiment is SIMILARITY_EXPERIMENTS["pairs"] and has_binary_ratings:
            experiment = replace(experiment, main_score="auc")
        definitions.append(experiment)
        if experiment.question == "similarity" and _is_relabelled_by_type(graphs):
            description = f"As {name}, with individuals labelled only by their types."
            definitions.append(
                replace(experiment, name=name + BY_TYPE_SUFFIX, description=description, by_type=True)
            )
    return definitions


def plan_trials(experiments: Collection[Experiment], settings: Settings) -> list[tuple[str, int | None, int]]:
    """List the (experiment, length, repeat) keys that each technique runs on, in execution order."""
    similarity_keys = [(experiment.name, None, 0) for experiment in experiments if not experiment.has_series]
    series_keys = [
        (experiment.name, length, repeat)
        for repeat in range(settings.repeats)
        for length in settings.lengths
        for experiment in experiments
        if experiment.has_series
    ]
    return [*similarity_keys, *series_keys]


def _is_relabelled_by_type(graphs: GraphSet) -> bool:
    return bool((graphs.node_labels != graphs.with_entity_labels("type").node_labels).any())
