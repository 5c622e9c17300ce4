"""The parts of the estimator protocol that import scikit-learn. Imported lazily, because that is slow."""

from typing import Any

from sklearn import exceptions, get_config
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

from kgstore.errors import KgstoreError

from .distances import Vectors


class NotFittedError(KgstoreError, exceptions.NotFittedError):
    """An embedder was used before `fit`."""


def build_transformer_tags() -> Tags:
    return Tags(None, TargetTags(required=False), TransformerTags(), input_tags=InputTags(two_d_array=False))


def wrap_in_container(vectors: Vectors, prefix: str, container: str | None) -> Any:
    """Convert `vectors` to `container`, which defaults to scikit-learn's global `transform_output`."""
    container = container or get_config()["transform_output"]
    if container == "default":
        return vectors
    names = [f"{prefix}{column}" for column in range(vectors.shape[1])]
    wrapper = FunctionTransformer(feature_names_out=lambda *_: names)
    return wrapper.set_output(transform=container).fit_transform(vectors)
