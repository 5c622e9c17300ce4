"""Plan a run's trials, submit the missing ones to an executor, and report progress as events."""

import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from kgstore._utils.executors import Executor, get_task_result
from kgstore._utils.hashing import hash_text
from kgstore._utils.workers import TaskResult, WorkerTerminatedError
from kgstore.embedders.base import Embedder
from kgstore.embedders.registry import embedder as unfitted_copy
from kgstore.errors import KgstoreError, UsageError
from kgstore.graphs.graphset import GraphSet
from kgstore.io.csv_output import write_csv
from kgstore.io.files import PathLike
from kgstore.messages import Option
from kgstore.perturbations.sampling import NotApplicableError, sample_series, shuffle_indices
from kgstore.perturbations.scripts import Script, ScriptRunner
from kgstore.perturbations.series import Series

from .experiments import Experiment
from .run_directory import open_run
from .scores.registry import SCORES
from .settings import MAX_TRIALS, Settings
from .similarity.base import SimilarityTask
from .similarity.ground_truth import GroundTruth
from .similarity.measurement import measure_similarity
from .similarity.retrieval import RetrievalTask
from .training import load_trained_model, save_trained_model, split_test_and_training
from .trials import Trial, measure_series, train_embedder

MAX_JOBS = 1024
DRIFT_SAMPLE_SIZE = 16
POLL_INTERVAL_SECONDS = 0.1
SeriesKey = tuple[str, Any, int]
"""An experiment, a length and a repeat."""


@dataclass(frozen=True)
class Event:
    """A progress event of a run.

    message: a description of the current step.
    done, total: the numbers of finished and of planned trials.
    seconds_left: the estimated remaining time; None until a trial has finished.
    trial: the trial that has just finished and been saved, if any.
    """

    message: str
    done: int
    total: int
    seconds_left: float | None = None
    trial: Trial | None = None


class Runner:
    """Validates the settings and opens the run directory. Iterate over `events()` to execute the trials.

    graphs: the collection.
    settings: the run's configuration.
    out: the run directory; by default one in `runs/`. If it contains the same run, that run is resumed.
    jobs: the number of worker processes; by default one per core. 0 runs in this thread, for debugging.
    scheduler: the address of a Dask scheduler that runs the trials instead.
    own: Embedder objects by their names in `settings.techniques`.
    pairs, labels: the ground truth as Python values, instead of the files that `settings` names.
    """

    def __init__(
        self,
        graphs: GraphSet,
        settings: Settings,
        *,
        out: PathLike | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        own: dict[str, Embedder] | None = None,
        pairs: Any = None,
        labels: Any = None,
    ) -> None:
        if jobs is not None and not 0 <= jobs <= MAX_JOBS:
            raise UsageError(t"{Option('jobs')} must be between 0 and {MAX_JOBS:,}; got {jobs}.")
        if jobs == 0 and scheduler is not None:
            raise UsageError(
                t"{Option('jobs', 0)} runs the trials in this process and cannot be combined with "
                t"{Option('scheduler')}."
            )
        self._jobs = (os.cpu_count() or 1) if jobs is None else jobs
        self._settings = settings
        self._scheduler = scheduler
        self._scores = tuple(SCORES.values())
        in_memory_inputs = [key for key, value in (("pairs", pairs), ("labels", labels)) if value is not None]
        self._embedders = settings.create_embedders(own)
        self._experiments = settings.read_experiments(in_memory_inputs)
        self._damage = Script.read(settings.damage) if settings.damage else None
        series_count = len(self._experiments) * len(settings.lengths) * settings.repeats
        if len(self._embedders) * series_count > MAX_TRIALS:
            raise UsageError(
                t"The settings exceed the limit of {MAX_TRIALS:,} trials. Lower {Option('repeats')}, "
                t"or use fewer techniques, experiments or lengths."
            )
        with ScriptRunner(settings.script_time_limit) as scripts:
            for script in (*self._experiments.values(), self._damage):
                if isinstance(script, Script):
                    scripts.check(script, graphs)
        self._graphs = graphs
        self._ground_truth = GroundTruth.read(graphs, settings, pairs, labels)
        self.run = open_run(
            out,
            graphs,
            settings.with_loaded_selection(graphs),
            self._embedders,
            self._experiments,
            self._damage,
            self._ground_truth,
        )
        self._test_graphs, self._training_graphs = split_test_and_training(graphs, settings.seed)
        self._cancelled = threading.Event()
        self._script_runner = ScriptRunner(settings.script_time_limit)
        self._pending: dict[Future[TaskResult], Callable[[TaskResult], Iterable[Event]]] = {}
        self._models: dict[str, Embedder] = {}
        self._failed_trainings: dict[str, TaskResult] = {}
        self._terminated_scripts: dict[str, KgstoreError] = {}

    def cancel(self) -> None:
        """Stop `events()` as soon as possible; finished trials stay saved. Thread-safe."""
        self._cancelled.set()
        self._script_runner.close()

    def events(self) -> Iterator[Event]:
        """Run the missing and failed trials, yielding progress. Closing the iterator stops the workers."""
        finished = {trial.key for trial in self.run.trials if trial.status != "failed"}
        missing = {}
        for key in self.run.plan:
            if labels := [label for label in self._embedders if (label, *key) not in finished]:
                missing[key] = labels
        self._resumed_count = len(finished)
        self._finished_count = len(finished)
        self._start_time = time.monotonic()
        yield self._create_event(f"Resuming after {self._resumed_count} trials" if finished else "Starting")
        try:
            if missing:
                with (
                    self._script_runner,
                    Executor(self._jobs, self._scheduler, self._settings.time_limit) as executor,
                ):
                    yield from self._run_trials(missing, executor)
        finally:
            write_csv(self.run.scores, self.run.folder / "scores.csv")

    def _run_trials(self, missing: dict[SeriesKey, list[str]], executor: Executor) -> Iterator[Event]:
        required_labels = {label for labels in missing.values() for label in labels}
        trainable = [
            label
            for label, embedder in self._embedders.items()
            if embedder.trains_once and label in required_labels
        ]
        untrained = [label for label in trainable if not self._load_model(label)]
        if untrained:
            yield self._create_event(f"Training {', '.join(untrained)}")
        for label in untrained:
            self._start_training(label, executor)
        missing_similarity = {name: labels for (name, length, _), labels in missing.items() if length is None}
        tasks = self._create_similarity_tasks(missing_similarity)  # overlaps with the training
        yield from self._collect_results(until=lambda: not self._pending)
        self._start_time = time.monotonic()

        yield from self._submit_similarity_trials(missing_similarity, tasks, executor)
        order = shuffle_indices(self._test_graphs, self._settings.seed, "reference")
        sample = self._test_graphs[order[:DRIFT_SAMPLE_SIZE]]
        for key, labels in missing.items():
            if key[0] not in missing_similarity:
                yield from self._submit_series_trials(key, labels, sample, executor)
        yield from self._collect_results(until=lambda: not self._pending)

    def _submit_series_trials(
        self, key: SeriesKey, labels: list[str], sample: GraphSet, executor: Executor
    ) -> Iterator[Event]:
        # Backpressure: a bounded queue saturates the workers without holding every series in memory.
        yield from self._collect_results(until=lambda: len(self._pending) <= 4 * executor.slot_count)
        if self._cancelled.is_set():
            return
        series = self._generate_series(*key)
        for label in labels:
            if self._cancelled.is_set():
                return
            if isinstance(series, KgstoreError):
                yield self._record_setup_error(label, key, series)
            elif label in self._failed_trainings:
                yield self._record_result(label, key, self._failed_trainings[label])
            else:
                embedder = (
                    self._models[label]
                    if label in self._models
                    else self._create_seeded_embedder(label, *key)
                )
                drift_sample = None if series.should_move else sample
                future = executor.submit(measure_series, embedder, series, drift_sample, self._scores)
                has_synthetic_terms = series.graphs.hierarchy != self._graphs.hierarchy
                yield from self._register_callback(
                    future, partial(self._handle_series_result, label, key, has_synthetic_terms)
                )

    def _submit_similarity_trials(
        self,
        missing: dict[str, list[str]],
        tasks: dict[str, SimilarityTask | KgstoreError],
        executor: Executor,
    ) -> Iterator[Event]:
        """Submit the `missing` trials. Those with equal graphs and entity labels share one fit."""
        groups: dict[tuple[str, int, bool], list[tuple[Experiment, SimilarityTask]]] = defaultdict(list)
        for name, labels in missing.items():
            experiment = self.run.experiment_definitions[name]
            task = tasks[experiment.task]
            for label in labels:
                if self._cancelled.is_set():
                    return
                if isinstance(task, KgstoreError):
                    yield self._record_setup_error(label, (name, None, 0), task)
                elif label in self._failed_trainings:
                    yield self._record_result(label, (name, None, 0), self._failed_trainings[label])
                else:
                    groups[label, id(task.graphs), experiment.by_type].append((experiment, task))

        for (label, _, by_type), group in groups.items():
            if self._cancelled.is_set():
                return
            _, first_task = group[0]
            embedder = self._embedders[label]
            graphs = first_task.graphs
            training_graphs = None
            if by_type:
                graphs = graphs.with_entity_labels("type")
                training_graphs = (
                    self._training_graphs.with_entity_labels("type") if embedder.trains_once else None
                )
            if embedder.trains_once and not by_type:
                embedder = self._models[label]
            else:  # with seed 0, this equals the model that other commands fit
                embedder = unfitted_copy(embedder, seed=(embedder.seed + self._settings.seed) % 2**32)
            group_tasks = {experiment.name: (task, experiment.main_score) for experiment, task in group}
            future = executor.submit(
                measure_similarity, embedder, graphs, group_tasks, self._scores, training_graphs
            )
            yield from self._register_callback(
                future, partial(self._handle_similarity_result, label, list(group_tasks))
            )

    def _create_similarity_tasks(
        self, experiments: Iterable[str]
    ) -> dict[str, SimilarityTask | KgstoreError]:
        tasks: dict[str, SimilarityTask | KgstoreError] = dict(self._ground_truth.tasks)
        if any(self.run.experiment_definitions[name].task == "retrieval" for name in experiments):
            try:
                tasks["retrieval"] = RetrievalTask(
                    self._graphs, self._settings.seed, self._damage, self._script_runner
                )
            except KgstoreError as error:
                tasks["retrieval"] = error
        return tasks

    def _register_callback(
        self, future: Future[TaskResult], callback: Callable[[TaskResult], Iterable[Event]]
    ) -> Iterator[Event]:
        if future.done():
            yield from callback(get_task_result(future))
        else:
            self._pending[future] = callback

    def _collect_results(self, until: Callable[[], bool]) -> Iterator[Event]:
        """Handle completed futures until `until()` is true or the run is cancelled."""
        while not self._cancelled.is_set():
            for future in wait(self._pending, 0 if until() else POLL_INTERVAL_SECONDS, FIRST_COMPLETED).done:
                yield from self._pending.pop(future)(get_task_result(future))
            if until():
                return

    def _generate_series(self, name: str, length: int, repeat: int) -> Series | KgstoreError:
        experiment = self._experiments[name]
        seed = hash_text(self._settings.seed, name, length, repeat)
        if name in self._terminated_scripts:
            return self._terminated_scripts[name]
        try:
            if isinstance(experiment, Script):
                series = self._script_runner.series(experiment, self._test_graphs, length, seed)
            else:
                series = sample_series(self._test_graphs, experiment, length, seed)
        except KgstoreError as error:
            if isinstance(error, WorkerTerminatedError):  # a retry would time out again
                self._terminated_scripts[name] = error
            return error
        self.run.add_series(series, length, repeat)
        return replace(series, updates=())  # unused by trials, and often larger than the graphs

    def _create_seeded_embedder(self, label: str, *key: object) -> Embedder:
        """Return an unfitted copy of the technique `label`, with a seed derived from `key`."""
        embedder = self._embedders[label]
        return unfitted_copy(embedder, seed=hash_text(self._settings.seed, embedder.seed, *key) >> 32)

    def _load_model(self, label: str) -> bool:
        """Load the trained model of `label`, and return whether the run directory had one."""
        model = load_trained_model(self.run, label, type(self._embedders[label]))
        if model is not None:
            self._models[label] = model
        return model is not None

    def _start_training(self, label: str, executor: Executor) -> None:
        if len(self._training_graphs):
            future = executor.submit(
                train_embedder, self._create_seeded_embedder(label), self._training_graphs
            )
            self._pending[future] = partial(self._handle_training_result, label)
        else:
            error = KgstoreError(f"{label} needs at least 3 graphs, since it trains on held-out ones.")
            self._failed_trainings[label] = TaskResult(error=error)

    def _handle_training_result(self, label: str, result: TaskResult) -> Iterator[Event]:
        if result.error:
            error = KgstoreError(t"Training failed. {result.error}")
            self._failed_trainings[label] = replace(result, error=error)
            yield self._create_event(f"Training {label} failed")
        else:
            self._models[label], record = result.value
            save_trained_model(self.run, label, self._models[label], record | {"output": result.output})
            yield self._create_event(f"Trained {label}")

    def _handle_series_result(
        self, label: str, key: SeriesKey, has_synthetic_terms: bool, result: TaskResult
    ) -> Iterator[Event]:
        yield self._record_result(label, key, result, invented_hierarchy=has_synthetic_terms)

    def _handle_similarity_result(
        self, label: str, experiments: list[str], result: TaskResult
    ) -> Iterator[Event]:
        for name in experiments:
            experiment_result = result if result.error else replace(result, value=result.value[name])
            yield self._record_result(label, (name, None, 0), experiment_result)

    def _record_result(self, label: str, key: SeriesKey, result: TaskResult, **fields: Any) -> Event:
        if result.error:
            fields |= {"status": "failed", "error": str(result.error), "traceback": result.traceback}
        else:
            fields |= result.value | {"main_score": self.run.experiment_definitions[key[0]].main_score}
        return self._record_trial(Trial(label, *key, output=result.output, **fields))

    def _record_setup_error(self, label: str, key: SeriesKey, error: KgstoreError) -> Event:
        status: Any = "skipped" if isinstance(error, NotApplicableError) else "failed"
        return self._record_trial(Trial(label, *key, status, str(error)))

    def _record_trial(self, trial: Trial) -> Event:
        self.run.add_trial(trial)
        self._finished_count += 1
        length = f", length {trial.length}" if trial.length else ""
        return self._create_event(f"{trial.technique} on {trial.experiment}{length}", trial)

    def _create_event(self, message: str, trial: Trial | None = None) -> Event:
        total = self.run.planned
        seconds_left = None
        if new_count := self._finished_count - self._resumed_count:
            seconds_per_trial = (time.monotonic() - self._start_time) / new_count
            seconds_left = seconds_per_trial * (total - self._finished_count)
        return Event(message, self._finished_count, total, seconds_left, trial)
