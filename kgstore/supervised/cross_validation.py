"""Score several techniques on one set of splits, and train the predictor of one of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from kgstore._utils.arrays import Floats
from kgstore._utils.progress import ProgressCallback
from kgstore.embedders.base import Embedder
from kgstore.embedders.registry import embedder
from kgstore.embedding.vectors import Embedding
from kgstore.errors import KgstoreError
from kgstore.graphs.graphset import GraphSet
from kgstore.messages import Message

from .calibration import Decoder
from .folds import Splits
from .held_out_scoring import (
    HeldOut,
    can_refit,
    compute_recalls,
    compute_score,
    concatenate_parts,
    embed_all,
    fit_and_embed,
    predict_baseline,
    predict_held_out,
)
from .kernel_ridge import KernelRidge, sample_training_rows
from .predictor import Predictor
from .targets import Classes, Targets


@dataclass
class CrossValidation:
    """Runs techniques on one set of splits, and stores the successful results by technique name."""

    graphs: GraphSet
    targets: Targets
    splits: Splits
    seed: int
    progress: ProgressCallback
    errors: dict[str, Message] = field(default_factory=dict)
    _models: dict[str, Embedder] = field(default_factory=dict)
    _fitted_once: dict[str, Embedding] = field(default_factory=dict)
    _first_repeats: dict[str, HeldOut] = field(default_factory=dict)
    _recalls: dict[str, Floats] = field(default_factory=dict)

    def compute_scores(self, models: dict[str, Embedder], predict_all: bool) -> pl.DataFrame:
        """Return a row per technique and one for the baseline. See `predict_held_out` for `predict_all`."""
        baseline = self._summarise(
            self.targets.baseline_name, list(predict_baseline(self.targets, self.splits))
        )
        rows = []
        for name, model in models.items():
            try:
                rows.append(self._summarise(name, self._run_technique(name, model, predict_all)))
            except KgstoreError as error:
                self.errors[name] = Message(error)
                rows.append({"technique": name, "error": str(error)})
        schema = dict.fromkeys(baseline, pl.Float64) | {"technique": pl.String, "error": pl.String}
        return pl.DataFrame([*rows, baseline], schema)

    def build_recall_table(self) -> pl.DataFrame | None:
        """Return `Evaluation.recalls`."""
        if not isinstance(self.targets, Classes):
            return None
        tested = np.unique(np.concatenate([split.held_out for split in self.splits.parts]))
        counts = np.bincount(self.targets.values[tested], minlength=len(self.targets.names))
        tables = [
            pl.DataFrame(
                {
                    "technique": name,
                    "label": self.targets.names,
                    "graphs": counts,
                    "recall": self._recalls[name],
                }
            )
            for name in (*self._models, self.targets.baseline_name)
        ]
        return pl.concat(tables).drop_nans("recall")

    def describe_protocol(self) -> str:
        if not self._fitted_once:
            return f"{self.splits.description}. Techniques were fitted on the training graphs alone."
        return (
            f"{self.splits.description}. Too costly to fit for each fold, and so fitted once on all graphs, "
            f"test graphs included, without their labels: {', '.join(self._fitted_once)}."
        )

    def decode_predictions(self, name: str) -> tuple[pl.DataFrame, Decoder]:
        """Return the predictions of the first repeat, and the decoder that is calibrated on them."""
        held_out = self._first_repeats[name]
        decoder = self.targets.fit_decoder(held_out.estimates, held_out.rows)
        table = decoder(held_out.estimates).with_columns(actual=self.targets.get_labels(held_out.rows))
        names = pl.Series("graph", self.graphs.names).gather(held_out.rows)
        return table.insert_column(0, names).sort("graph"), decoder

    def train_predictor(self, name: str, decoder: Decoder) -> Predictor:
        """Train on all graphs or, with a fixed split, on its training part."""
        self.progress(f"Training the model of {name}", 0, None)
        is_fixed = len(self.splits.parts) == 1
        train = self.splits.parts[0].train if is_fixed else np.arange(len(self.graphs))
        sample = sample_training_rows(len(train), self.seed)
        if name in self._fitted_once:
            model = self._models[name]
            vectors = self._fitted_once[name].vectors[sample]
        else:
            model = embedder(self._models[name])
            vectors = fit_and_embed(model, self.graphs[train], sample)
        ridge = KernelRidge.fit(vectors, self.targets.encode(train[sample]), model.metric)
        return Predictor(model, ridge, decoder, self.graphs.prefixes)

    def compute_embeddings(self) -> dict[str, Embedding]:
        return {
            name: self._fitted_once.get(name) or embed_all(self.graphs, embedder(model))
            for name, model in self._models.items()
        }

    def _run_technique(self, name: str, model: Embedder, predict_all: bool) -> list[HeldOut]:
        self.progress(f"Embedding with {name}", 0, None)
        if not can_refit(model, self.graphs, self.splits):
            self._fitted_once[name] = embed_all(self.graphs, model)
        technique = self._fitted_once.get(name, model)
        parts = []
        for part in predict_held_out(
            technique, self.graphs, self.targets, self.splits, self.seed, predict_all
        ):
            parts.append(part)
            self.progress(f"Testing {name}", len(parts), len(self.splits.parts))
        self._models[name] = model
        self._first_repeats[name] = concatenate_parts(parts[: self.splits.per_repeat])
        return parts

    def _summarise(self, name: str, parts: Sequence[HeldOut]) -> dict[str, Any]:
        """Return the row of `Evaluation.scores`, and record the recalls."""
        columns = [self.targets.score_name + suffix for suffix in ("", "_low", "_high")]
        row = {
            "technique": name,
            **dict(zip(columns, compute_score(parts, self.targets, self.splits), strict=True)),
        }
        if isinstance(self.targets, Classes):
            self._recalls[name] = compute_recalls(parts, self.targets, self.splits)
            row["balanced_accuracy"] = float(np.nanmean(self._recalls[name]))
        return row
