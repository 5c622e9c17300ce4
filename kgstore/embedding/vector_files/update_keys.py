"""Update keys: a hash of a graph and a model, under which a stored result stays valid."""

from kgstore._utils.fingerprints import compute_code_fingerprint
from kgstore._utils.hashing import Hashes, combine_hashes, hash_each, hash_text
from kgstore.embedders.base import Embedder
from kgstore.embedders.serialization import compute_model_id
from kgstore.graphs.blank_components import hash_triple_sets
from kgstore.graphs.graphset import GraphSet


def hash_graphs(graphs: GraphSet, *, with_labels: bool) -> Hashes:
    """Hash each graph's name and triples, and optionally the labels of its terms."""
    hashes = combine_hashes(hash_each(graphs.names), hash_triple_sets(graphs))
    return hashes + graphs.hash_labels() if with_labels else hashes


def describe_model(model: Embedder) -> tuple[str, str, str]:
    """Return everything besides a graph that determines its vector, starting with the model id."""
    return compute_model_id(model), str(sorted(model.selection_.items())), fingerprint_plugin(model)


def hash_model(model: Embedder, *extra: object) -> int:
    """Hash `model`. Combined with `hash_graphs`, that gives the update keys.

    extra: other inputs of the result; for vectors, the storage.
    """
    return hash_text(*describe_model(model), *extra)


def compute_update_keys(
    graphs: GraphSet, model_description: tuple[str, ...], storage: str, *, with_labels: bool
) -> Hashes:
    return combine_hashes(
        hash_graphs(graphs, with_labels=with_labels), hash_text(*model_description, storage)
    )


def fingerprint_plugin(model: Embedder) -> str:
    """Hash a plug-in's code. A built-in model gives "", since it keeps its vectors in every release."""
    model_class = type(model)
    return "" if model_class.__module__.startswith("kgstore.") else compute_code_fingerprint(model_class)
