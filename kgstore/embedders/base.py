"""The base class of all techniques: a scikit-learn transformer that also computes distances."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from kgstore._utils.arrays import Floats
from kgstore.errors import KgstoreError, UsageError, format_list, format_suggestion, warn
from kgstore.graphs.entailment import add_entailed_triples
from kgstore.graphs.graphset import GraphSet
from kgstore.graphs.inputs import to_graph_set
from kgstore.graphs.selection import Selection
from kgstore.graphs.terms import Terms
from kgstore.rdf.vocabulary import KG
from kgstore.schema.hierarchy import Hierarchy

from . import compatibility
from .batches import Batches, hash_anonymized_content, sample_graph_indices
from .distances import Metric, Vectors, check_metric, compute_pairwise_distances
from .features import vocabulary
from .features.families import Features
from .features.vocabulary import FeatureMatch
from .parameters import parameter, validate_parameter

# Limits of the training sample when the graphs are streamed.
MAX_TRAINING_GRAPHS = 100_000
MAX_TRAINING_TRIPLES = 3_000_000


@dataclass(kw_only=True, eq=False)
class Embedder:
    """The base class of a technique. Subclass it as `@dataclass(kw_only=True, eq=False)`.

    Define `name`, and `_transform` for vectors, `_distances` for a custom distance, or both. `_fit` stores
    fitted state in attributes that end in `_`. To be saved, each must be a NumPy array, a dict of arrays,
    a Hierarchy or a JSON value.

    It implements scikit-learn's protocol without its base class, whose import is slower than most commands.

    seed: the seed of every random choice.
    infer: add entailed types and super-properties first.
    """

    name: ClassVar[str]
    metric: ClassVar[Metric] = "cosine"
    """The metric that compares vectors: "cosine" or "euclidean"."""
    fixed_width: ClassVar[bool] = True
    is_baseline: ClassVar[bool] = False
    """True for a deliberately simple technique, which a verdict never recommends, except `tfidf`."""
    trains_once: ClassVar[bool] = False
    """True if fitting is expensive. A benchmark then fits once per run, on graphs that are not under test."""
    distances_follow_vectors: ClassVar[bool] = False
    """Set in the class that defines `_distances` if, on the fitted graphs, it equals `metric` on the vectors.
    A benchmark then does not embed them twice."""
    runs_in_threads: ClassVar[bool] = False
    """True if `_transform` is thread-safe. Otherwise a large source is embedded in worker processes."""
    uses_labels: ClassVar[bool] = False
    """True if vectors depend on `graphs.labels`. An update then also detects changed labels."""
    relative_fit_cost: ClassVar[float] = 1
    """Fit time per triple, relative to feature counting. It decides whether `evaluate` refits per fold."""

    seed: int = parameter(0, "seed of every random choice", low=0, high=2**32 - 1)
    infer: bool = parameter(False, "add entailed types and super-properties first")

    # The default for a model saved by 0.1.0, which lacks this attribute and entails along `skos:broader`.
    infers_along_broader_ = True

    def _fit(self, graphs: GraphSet) -> Vectors | None:
        """Fit on `graphs`. Return their vectors if fitting computes them, to avoid a second pass."""
        return None

    def _fit_batches(self, batches: Batches) -> None:
        """Fit on a collection that may exceed memory. The default calls `_fit` on a seeded sample."""
        if type(self)._fit is Embedder._fit:
            return
        summaries = batches.map(lambda graphs: (hash_anonymized_content(graphs), graphs.sizes))
        content_hashes, sizes = map(np.concatenate, zip(*summaries, strict=True))
        sample = sample_graph_indices(
            content_hashes, sizes, self.seed, MAX_TRAINING_GRAPHS, MAX_TRAINING_TRIPLES
        )
        self._fit(batches.take(sample))
        if len(sample) < batches.graph_count:
            self.report_: dict[str, Any] = self.fit_report | {"graphs_sampled": len(sample)}

    def _transform(self, graphs: GraphSet) -> Vectors:
        """Return one row per graph. A row must not depend on the other graphs in `graphs`."""
        raise UsageError(f"{self.name} computes distances but no vectors. Choose another technique.")

    def _distances(self, graphs: GraphSet, others: GraphSet) -> Floats:
        """Return a matrix with one row per graph in `graphs` and one column per graph in `others`."""
        rows = self._validate_vectors(self._transform(graphs), graphs)
        columns = rows if others is graphs else self._validate_vectors(self._transform(others), others)
        return compute_pairwise_distances(rows, columns, self.metric)

    def _compute_unseen(self, graphs: GraphSet) -> Floats:
        match = self._match_vocabulary(graphs)
        return match.compute_unseen_share() if match else np.zeros(len(graphs))

    def _match_vocabulary(self, graphs: GraphSet) -> FeatureMatch | None:
        """Override this if the technique has its own vocabulary. Otherwise fitting records one in `met_`."""
        return vocabulary.match_vocabulary(graphs, self.met_) if hasattr(self, "met_") else None

    def _match_features(self, graphs: GraphSet) -> FeatureMatch | None:
        return self._match_vocabulary(graphs)

    def _extract_features(self, graphs: GraphSet) -> Features | None:
        return None

    def fit(self, graphs: Any, y: Any = None) -> Self:
        """Fit on the graphs, and record their hierarchy and selection.

        graphs: a GraphSet, rdflib graphs, PyG data or a data frame of triples.
        y: ignored, since no technique uses labels.
        """
        self._prepare_and_fit(graphs)
        return self

    def fit_batches(self, batches: Batches) -> Self:
        """Fit like `fit`, on the graphs of a source that `kgstore.embed_into` streams.

        batches: the graphs. The technique may iterate over them several times.
        """
        with self._record_fit_context(batches.context["hierarchy"], batches.context["selection"]):
            prepared = batches.apply_lazily(self._prepare_graphs)
            if self._should_record_vocabulary:
                self.met_ = vocabulary.fit_vocabulary_in_batches(prepared)
            self._fit_batches(prepared)
        return self

    def transform(self, graphs: Any) -> Vectors:
        """Return one row per graph, as a NumPy or SciPy CSR array unless `set_output` selects a data frame.

        graphs: as for `fit`. They are read under the model's hierarchy and without its excluded predicates.
            Graphs whose schema or selection contradicts the model's are rejected.
        """
        return self._convert_output(self.vectors(graphs))

    def fit_transform(self, graphs: Any, y: Any = None) -> Vectors:
        """Run `fit` and then `transform`, in one pass where the technique allows it."""
        return self._convert_output(self.vectors(graphs, fit=True))

    def vectors(self, graphs: Any, *, fit: bool = False) -> Vectors:
        """Return the result of `transform` as an array, regardless of `set_output`.

        fit: fit on these graphs first.
        """
        if not fit:
            return self.transform_with_unseen(graphs)[0]
        prepared, vectors = self._prepare_and_fit(graphs)
        if vectors is None:
            vectors = self._transform(prepared)
        return self._validate_vectors(vectors, prepared)

    def transform_with_unseen(self, graphs: Any, *, is_training_set: bool = False) -> tuple[Vectors, Floats]:
        """Return the results of `vectors` and `unseen`, preparing the graphs only once.

        graphs: as for `transform`.
        is_training_set: the model was fitted on these graphs, so every unseen share is 0.
        """
        prepared = self._prepare_graphs(graphs)
        unseen = np.zeros(len(prepared)) if is_training_set else self._check_unseen(prepared)
        return self._validate_vectors(self._transform(prepared), prepared), unseen

    def distances(self, graphs: Any, others: Any = None) -> Floats:
        """Return the matrix of distances from each of `graphs` to each of `others`.

        others: defaults to `graphs`.
        """
        rows = self._prepare_graphs(graphs)
        self._check_unseen(rows)
        columns = rows if others is None else self._prepare_graphs(others)
        matrix = np.asarray(self._distances(rows, columns))
        if matrix.shape != (len(rows), len(columns)):
            raise UsageError(
                f"{self.name} returned distances of shape {matrix.shape} "
                f"for {len(rows)} × {len(columns)} graphs."
            )
        if not np.isfinite(matrix).all():
            raise KgstoreError(f"{self.name} returned a distance that is not finite.")
        return matrix

    def unseen(self, graphs: Any) -> Floats:
        """Return, per graph, the share of its features that did not occur in fitting."""
        return self._compute_unseen(self._prepare_graphs(graphs))

    def match_features(self, graphs: Any) -> FeatureMatch | None:
        """Match the graphs' features against the model's. Return None if a refit would change no vector."""
        return self._match_features(self._prepare_graphs(graphs))

    def features(self, graphs: Any) -> Features | None:
        """Return the readable features of the graphs' vectors, or None if the technique has none."""
        return self._extract_features(self._prepare_graphs(graphs))

    @property
    def has_vectors(self) -> bool:
        """False for a technique that computes only distances."""
        return type(self)._transform is not Embedder._transform

    @property
    def has_vector_distances(self) -> bool:
        """Whether `distances` on the fitted graphs equals `metric` on their vectors.

        This holds for the default implementation. A class that overrides it can declare the same with
        `distances_follow_vectors = True`. A subclass that overrides it again does not inherit that flag.
        """
        owner = next(base for base in type(self).__mro__ if {"distances", "_distances"} & vars(base).keys())
        return self.has_vectors and (owner is Embedder or vars(owner).get("distances_follow_vectors", False))

    @property
    def is_fitted(self) -> bool:
        """Whether the embedder has been fitted or was loaded from a file."""
        return hasattr(self, "hierarchy_")

    @property
    def fit_report(self) -> dict[str, Any]:
        """Diagnostics of the fit, such as held-out quality, as JSON values."""
        return getattr(self, "report_", {})

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameter values by name."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **values: Any) -> Self:
        """Validate and set parameters. A string such as "3" or "true" is parsed as the parameter's type."""
        declared = {field.name: field for field in fields(self)}
        for name, value in values.items():
            if name not in declared:
                raise UsageError(t"{self.name} has no parameter {name}.{format_suggestion(name, declared)}")
            setattr(self, name, validate_parameter(self.name, declared[name], value))
        return self

    def set_output(self, *, transform: str | None = None) -> Self:
        """Set the return type of `transform` and `fit_transform`, as in scikit-learn.

        transform: "pandas" or "polars" for a data frame, "default" for an array, None for no change.
        """
        if transform is not None:
            self._sklearn_output_config = {"transform": transform}  # `clone` copies this attribute by name
        return self

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return the column names of the vectors: `wl0`, `wl1` and so on."""
        # The width depends on technique-specific fitted state, so measure it by embedding one triple.
        probe = GraphSet.from_ids([KG + "probe"], Terms([f"<{KG}probe>"]), [np.zeros(1, int)] * 4)
        with warnings.catch_warnings(action="ignore"):
            width = self.vectors(probe).shape[1]
        return np.array([f"{self.name}{column}" for column in range(width)], object)

    def check_fitted(self) -> None:
        """Raise scikit-learn's `NotFittedError` unless `fit` has been called."""
        if not self.is_fitted:
            from .scikit_learn import NotFittedError

            raise NotFittedError(f"{self.name} is not fitted. Fit it before using it.")

    def __post_init__(self) -> None:
        cls = type(self)
        if not isinstance(getattr(cls, "name", None), str):
            raise UsageError(f'The technique {cls.__name__} must define a name, such as name = "mine".')
        if not self.has_vectors and cls._distances is Embedder._distances:
            raise UsageError(f"The technique {self.name} must define _transform, _distances or both.")
        check_metric(self.metric)
        self.set_params(**self.get_params())

    def __sklearn_is_fitted__(self) -> bool:
        return self.is_fitted

    def __sklearn_tags__(self) -> Any:
        from .scikit_learn import build_transformer_tags

        return build_transformer_tags()

    def _prepare_and_fit(self, graphs: Any) -> tuple[GraphSet, Vectors | None]:
        graphs = to_graph_set(graphs)
        if not len(graphs):
            raise UsageError(f"{self.name} cannot be fitted on zero graphs.")
        with self._record_fit_context(graphs.hierarchy, graphs.selection):
            prepared = self._prepare_graphs(graphs)
            if self._should_record_vocabulary:
                self.met_ = vocabulary.fit_vocabulary(prepared)
            return prepared, self._fit(prepared)

    @property
    def _should_record_vocabulary(self) -> bool:
        overrides_fit = type(self)._fit is not Embedder._fit
        return overrides_fit and type(self)._match_vocabulary is Embedder._match_vocabulary

    @contextmanager
    def _record_fit_context(self, hierarchy: Hierarchy, selection: Selection) -> Iterator[None]:
        """Store `hierarchy` and `selection`. If the block raises, leave the embedder unfitted."""
        self.hierarchy_ = hierarchy
        self.entity_labels_ = selection.entity_labels
        self.selection_ = compatibility.serialize_selection(selection)
        if self.infer:
            self.infers_along_broader_ = False
        try:
            yield
        except BaseException:
            del self.hierarchy_
            raise

    def _prepare_graphs(self, graphs: Any) -> GraphSet:
        """Apply the fitted hierarchy and selection, so that new vectors are comparable with earlier ones."""
        self.check_fitted()
        graphs = to_graph_set(graphs)
        compatibility.check_entity_labels(graphs, self.entity_labels_)
        compatibility.check_hierarchy(graphs, self.hierarchy_)
        graphs = compatibility.apply_model_selection(graphs, self.selection_)
        graphs = graphs.with_context(hierarchy=self.hierarchy_).with_entity_labels(self.entity_labels_)
        return (
            add_entailed_triples(graphs, along_broader=self.infers_along_broader_) if self.infer else graphs
        )

    def _check_unseen(self, graphs: GraphSet) -> Floats:
        """Return the unseen shares, and warn about the graphs whose share is 1."""
        unseen = self._compute_unseen(graphs)
        if names := [graphs.names[index] for index in np.flatnonzero(unseen == 1)]:
            warn(f"{self.name} was fitted on none of the features of {format_list(names)}.")
        return unseen

    def _validate_vectors(self, vectors: Any, graphs: GraphSet) -> Vectors:
        """Convert a technique's output to an array, and reject a wrong shape, dtype or non-finite value."""
        vectors = sparse.csr_array(vectors) if sparse.issparse(vectors) else np.asarray(vectors)
        if vectors.ndim != 2 or vectors.shape[0] != len(graphs) or vectors.dtype.kind not in "biuf":
            raise KgstoreError(
                f"{self.name} must return a numeric row for each of {len(graphs):,} graphs; "
                f"got {vectors.dtype} of shape {vectors.shape}."
            )
        if not np.isfinite(vectors.sum(dtype=np.float64)):
            raise KgstoreError(f"{self.name} returned a vector that is not finite.")
        return vectors

    def _convert_output(self, vectors: Vectors) -> Any:
        container = getattr(self, "_sklearn_output_config", {}).get("transform")
        if container is None and "sklearn" not in sys.modules:  # its global setting is still the default
            return vectors
        from .scikit_learn import wrap_in_container

        return wrap_in_container(vectors, self.name, container)
