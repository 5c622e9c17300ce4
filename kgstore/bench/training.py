"""Select the training graphs, and save and load the models of techniques that train once per run."""

import json
import math
from typing import Any

import numpy as np

from kgstore.embedders.base import Embedder
from kgstore.embedders.serialization import load_model, save_model
from kgstore.graphs.graphset import GraphSet
from kgstore.io.outputs import write_text
from kgstore.perturbations.sampling import shuffle_indices
from kgstore.schema.hierarchy import Hierarchy

from .run import Run

MAX_TRAINING_GRAPHS = 100


def split_test_and_training(graphs: GraphSet, seed: int) -> tuple[GraphSet, GraphSet]:
    """Split `graphs` into test and training graphs, stratified by size so that both span all sizes.

    Every fourth graph is a training graph, up to MAX_TRAINING_GRAPHS. The split does not depend on the
    techniques, so all runs with one `seed` use the same series.
    """
    order = shuffle_indices(graphs, seed)
    by_size = order[np.argsort(-graphs.sizes[order], kind="stable")]
    stride = max(4, math.ceil(len(graphs) / MAX_TRAINING_GRAPHS))
    training_indices = by_size[2::stride]
    return graphs[np.delete(by_size, slice(2, None, stride))], graphs[training_indices]


def load_trained_model(run: Run, label: str, embedder_type: type[Embedder]) -> Embedder | None:
    """Load the model that `run` trained for `label`; return None if there is no saved one."""
    path = run.get_path("training", label, suffix=".npz")
    return (
        load_model(path, embedder_type)
        if path.exists() and run.get_path("training", label).exists()
        else None
    )


def save_trained_model(run: Run, label: str, model: Embedder, record: dict[str, Any]) -> None:
    """Write the training `record`, and `model` if its state survives a save and load round trip."""
    path = run.get_path("training", label, suffix=".npz")
    try:
        save_model(model, path)
        np.testing.assert_equal(_get_state(load_model(path, type(model))), _get_state(model))
    except Exception:  # a plug-in's state can be of any type
        path.unlink(missing_ok=True)
        warning = "The trained model cannot be saved, so a resumed run trains it again."
        record = record | {"warnings": [*record["warnings"], warning]}
    write_text(run.get_path("training", label), json.dumps(record, default=_to_json_value))


def _get_state(model: Embedder) -> dict[str, Any]:
    return {name: value for name, value in vars(model).items() if not isinstance(value, Hierarchy)}


def _to_json_value(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else repr(value)
