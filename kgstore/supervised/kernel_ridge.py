"""Kernel ridge regression, tuned on the training data: the predictor that evaluates all techniques.

Its leave-one-out error has a closed form, so tuning needs no inner folds and adds little noise.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import product

import numpy as np
from scipy import linalg, sparse

from kgstore._utils.arrays import Floats, Ints
from kgstore.embedders.distances import Metric, Vectors, compute_pairwise_distances, compute_squared_norms

PENALTIES = (0.03, 0.1, 0.3, 1, 3, 10)
# The kernel matrix is quadratic in the training size, so larger training sets are subsampled.
MAX_TUNING_GRAPHS = 600
MAX_TRAINING_GRAPHS = 3000
_GAP_SAMPLE_SIZE = 50
_DISTANCE_SAMPLE_SIZE = 200
_NEAREST_CANDIDATE_COUNT = 5
# Both are fractions of the largest squared norm of a centred vector.
_FLOAT32_ROUNDING = 2e-6
_MIN_FLOAT32_GAP = 1e-2


@dataclass(frozen=True)
class Estimates:
    """A predictor's row of `outputs` for each graph, with measures of distance from the training data.

    remoteness: the squared distance to the nearest training graph in the kernel's input space, divided by the
        median between training graphs.
    distance: the same without the column weights, which suppress features absent from the training graphs.
    unseen: the fraction of the graph's features that the embedder was not fitted on; NaN if unknown.
    """

    outputs: Floats
    remoteness: Floats
    distance: Floats
    unseen: Floats

    @classmethod
    def concatenate(cls, parts: Sequence[Estimates]) -> Estimates:
        names = [field.name for field in fields(cls)]
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))


@dataclass(frozen=True)
class Scaling:
    """Vector preprocessing: column selection, optional log1p and L2 normalisation, and column weights."""

    columns: Ints
    logarithms: bool
    unit_length: bool
    weights: Floats

    def __call__(self, vectors: Vectors) -> Vectors:
        return _multiply_columns(self.normalise(vectors), self.weights)

    def normalise(self, vectors: Vectors) -> Vectors:
        """Apply every step but the weights."""
        vectors = vectors[:, self.columns] if len(self.columns) < vectors.shape[1] else vectors
        vectors = vectors.log1p() if self.logarithms else vectors
        if self.unit_length:
            lengths = np.sqrt((vectors * vectors).sum(axis=1))
            vectors = vectors * (1 / np.where(lengths > 0, lengths, 1))[:, None]
        return vectors.tocsr() if sparse.issparse(vectors) else vectors


@dataclass(frozen=True)
class Kernel:
    """Converts squared distances to the training graphs into a centred linear or Gaussian kernel.

    typical: the median squared distance.
    unit: the median nearest-neighbour dissimilarity, which makes a penalty independent of the vectors' scale.
    """

    gaussian: bool
    typical: float
    centre: Floats
    unit: float

    @classmethod
    def fit(cls, squares: Floats, gaussian: bool) -> Kernel:
        """Estimate the medians from the first rows of `squares`, which must be in random order."""
        sample = squares[:MAX_TUNING_GRAPHS]
        typical = float(np.median(sample[sample > 0])) if sample.any() else 1.0
        dissimilarities = _compute_dissimilarities(squares, typical, gaussian)
        sample = dissimilarities[:MAX_TUNING_GRAPHS]
        nearest = sample.min(axis=1, where=sample > 0, initial=max(float(sample.max()), 1e-9))
        return cls(gaussian, typical, dissimilarities.mean(axis=0), float(np.median(nearest)))

    def __call__(self, squares: Floats) -> Floats:
        matrix = _compute_dissimilarities(squares, self.typical, self.gaussian)
        matrix -= self.centre
        matrix -= matrix.mean(axis=1, keepdims=True) + self.unit
        matrix /= -self.unit
        return matrix


@dataclass(frozen=True)
class KernelRidge:
    """A fitted predictor of one or more columns: a regression target, or a score per class.

    training_vectors: the scaled vectors of the training graphs.
    prior: the mean of each target column.
    """

    scaling: Scaling
    kernel: Kernel
    training_vectors: Vectors
    coefficients: Floats
    prior: Floats

    @classmethod
    def fit(cls, vectors: Vectors, targets: Floats, metric: Metric) -> KernelRidge:
        """Tune on the first rows and fit on all. Rows must be shuffled (see `sample_training_rows`)."""
        prior = targets.mean(axis=0)
        tuning = slice(MAX_TUNING_GRAPHS)
        columns = _find_recurring_columns(vectors)
        scaling, gaussian, penalty = _tune_hyperparameters(
            vectors[tuning], targets[tuning] - prior, columns, metric
        )
        training_vectors = scaling(vectors)
        squares = _compute_training_squares(training_vectors)
        kernel = Kernel.fit(squares, gaussian)
        regularised = kernel(squares)
        regularised[np.diag_indices(len(targets))] += penalty
        # The matrix is symmetric, and LAPACK factorises its transpose in place.
        factor = linalg.cho_factor(regularised.T, lower=True, overwrite_a=True)
        return cls(scaling, kernel, training_vectors, linalg.cho_solve(factor, targets - prior), prior)

    def predict(self, vectors: Vectors, unseen: Floats) -> Estimates:
        """Return the estimates for `vectors`. `unseen` is passed through to `Estimates`."""
        parts = []
        for start in range(0, vectors.shape[0], MAX_TRAINING_GRAPHS):
            rows = slice(start, start + MAX_TRAINING_GRAPHS)
            normalised = self.scaling.normalise(vectors[rows])
            weighted = _multiply_columns(normalised, self.scaling.weights)
            squares = _compute_squared_distances(weighted, self.training_vectors)
            outputs = self.kernel(squares) @ self.coefficients + self.prior
            parts.append(self._build_estimates(outputs, normalised, squares, unseen[rows]))
        return Estimates.concatenate(parts)

    def estimate_training_graphs(self) -> tuple[Floats, Estimates]:
        """Return the kernel matrix, and the fitted outputs with distances to the other training graphs."""
        squares = _compute_training_squares(self.training_vectors)
        kernel_matrix = self.kernel(squares)
        outputs = kernel_matrix @ self.coefficients + self.prior
        # A graph and its copies are left out, as in cross-validation.
        squares[squares == 0] = 2 * squares.max()
        unseen = np.full(len(outputs), np.nan)
        return kernel_matrix, self._build_estimates(outputs, self._unweighted, squares, unseen)

    def _build_estimates(
        self, outputs: Floats, normalised: Vectors, squares: Floats, unseen: Floats
    ) -> Estimates:
        """Build the estimates. Only the nearest graphs by `squares` are candidates for `distance`."""
        count = min(_NEAREST_CANDIDATE_COUNT, squares.shape[1])
        candidates = np.argpartition(squares, count - 1, axis=1)[:, :count]
        nearest = np.min(
            [self._compute_paired_squares(normalised, self._unweighted[rows]) for rows in candidates.T],
            axis=0,
        )
        remoteness = squares.min(axis=1) / self.kernel.typical
        return Estimates(outputs, remoteness, nearest / self._median_unweighted_square, unseen)

    def _compute_paired_squares(self, left: Vectors, right: Vectors) -> Floats:
        """Return the squared distance between corresponding rows."""
        squares = compute_squared_norms(left - right)
        # Normalising leaves a zero vector at the origin; it counts as orthogonal to every unit vector.
        return squares + (compute_squared_norms(left) == 0) if self.scaling.unit_length else squares

    @cached_property
    def _unweighted(self) -> Vectors:
        weights = self.scaling.weights
        inverse_weights = np.divide(1, weights, np.zeros_like(weights), where=weights > 0)
        return _multiply_columns(self.training_vectors, inverse_weights)

    @cached_property
    def _median_unweighted_square(self) -> float:
        sample = self._unweighted[:_DISTANCE_SAMPLE_SIZE]
        squares = _compute_squared_distances(sample, sample)
        return float(np.median(squares[squares > 0])) if squares.any() else 1.0


def sample_training_rows(row_count: int, seed: int) -> Ints:
    """Return up to `MAX_TRAINING_GRAPHS` of `row_count` row indices, in random order."""
    return np.random.default_rng(seed).permutation(row_count)[:MAX_TRAINING_GRAPHS]


def _multiply_columns(vectors: Vectors, factors: Floats) -> Vectors:
    multiplied = vectors * factors
    return multiplied.tocsr() if sparse.issparse(multiplied) else multiplied


def _find_recurring_columns(vectors: Vectors) -> Ints:
    """Return the sparse columns that are nonzero in two or more rows, or else all columns.

    A new graph has no columns for its unique features. If the training graphs retained theirs, it would be
    far from all of them.
    """
    if sparse.issparse(vectors):
        recurring = np.flatnonzero(np.bincount(vectors.indices) > 1)
        if len(recurring):
            return recurring
    return np.arange(vectors.shape[1])


def _tune_hyperparameters(
    vectors: Vectors, targets: Floats, columns: Ints, metric: Metric
) -> tuple[Scaling, bool, float]:
    """Return the scaling, `gaussian` flag and penalty with the lowest leave-one-out error."""
    are_counts = sparse.issparse(vectors) and vectors.data.min(initial=0) >= 0
    candidates = []
    for logarithms, is_weighted in product((False, True) if are_counts else (False,), (False, True)):
        scaling = Scaling(columns, logarithms, metric == "cosine", np.ones(len(columns), np.float32))
        if is_weighted:
            scaling = replace(scaling, weights=np.sqrt(_compute_column_consistency(scaling(vectors))))
        scaled = scaling(vectors)
        squares = _compute_squared_distances(scaled, scaled)
        for gaussian in (False, True):
            errors = _compute_leave_one_out_errors(Kernel.fit(squares, gaussian)(squares), targets)
            candidates += [
                (error, (scaling, gaussian, penalty))
                for penalty, error in zip(PENALTIES, errors, strict=True)
            ]
    return min(candidates, key=lambda candidate: candidate[0])[1]


def _compute_column_consistency(vectors: Vectors) -> Floats:
    """Return |mean| / RMS per column: near 0 for a rare feature, and 1 for a constant one."""
    return np.abs(vectors.mean(axis=0)) / np.maximum(np.sqrt((vectors * vectors).mean(axis=0)), 1e-30)


def _compute_squared_distances(left: Vectors, right: Vectors) -> Floats:
    # NumPy multiplies an array by its own transpose in half the time, so pass the same object twice.
    doubles = left.astype(np.float64)
    distances = compute_pairwise_distances(doubles, doubles if right is left else right, "euclidean")
    return np.square(distances, out=distances)


def _compute_training_squares(training_vectors: Vectors) -> Floats:
    """Return the pairwise squared distances. float32 halves the time for large dense input."""
    if (
        sparse.issparse(training_vectors)
        or training_vectors.dtype != np.float32
        or len(training_vectors) <= MAX_TUNING_GRAPHS
    ):
        return _compute_squared_distances(training_vectors, training_vectors)
    centred = training_vectors - training_vectors.mean(axis=0)
    max_squared_norm = compute_squared_norms(centred).max()
    sample = _compute_squared_distances(training_vectors[:_GAP_SAMPLE_SIZE], training_vectors)
    # The kernel is scaled by nearest-neighbour gaps, so those must far exceed the rounding error.
    nearest_gaps = sample.min(axis=1, where=sample > 0, initial=4 * max_squared_norm)
    if np.median(nearest_gaps) < _MIN_FLOAT32_GAP * max_squared_norm:
        return _compute_squared_distances(training_vectors, training_vectors)
    squares = centred @ centred.T
    squared_norms = squares.diagonal().copy()
    squares *= -2
    squares += squared_norms[:, None] + squared_norms
    squares[squares < _FLOAT32_ROUNDING * max_squared_norm] = 0
    return squares.astype(np.float64)


def _compute_dissimilarities(squares: Floats, typical: float, gaussian: bool) -> Floats:
    if not gaussian:
        return squares / (2 * typical)
    exponents = squares / (-2 * typical)
    return np.subtract(1, np.exp(exponents, out=exponents), out=exponents)


def _compute_leave_one_out_errors(kernel: Floats, targets: Floats) -> list[float]:
    """Return the summed squared leave-one-out error for each of `PENALTIES`."""
    eigenvalues, eigenvectors = linalg.eigh(kernel, driver="evd")
    projected = eigenvectors.T @ targets
    errors = []
    for penalty in PENALTIES:
        shrinkage = 1 / (np.maximum(eigenvalues, 0) + penalty)
        residuals = eigenvectors @ (shrinkage[:, None] * projected) / (eigenvectors**2 @ shrinkage)[:, None]
        errors.append(float((residuals**2).sum()))
    return errors
