"""Loads a pretrained sentence-transformers model from safetensors weights, and encodes texts with it."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from kgstore._utils.arrays import Floats
from kgstore.errors import KgstoreError, UsageError

EXAMPLE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_DEFAULT_ORGANIZATION = "sentence-transformers"
# Configuration, vocabularies and safetensors weights: no pickle and no Python file is downloaded.
_DOWNLOAD_PATTERNS = ["*.json", "*.txt", "*.model", "*.jinja", "*.safetensors"]
_PICKLED_WEIGHT_PATTERNS = ("pytorch_model*.bin", "adapter_model*.bin")
_PROBE_TEXT = "A knowledge graph of 42 triples, in Zürich."
# Rounding on another device stays far below this distance between unit vectors.
_PROBE_TOLERANCE = 0.02
# Tokenizers and the model's first import are not thread-safe, and torch has its own thread pool.
_LOCK = threading.Lock()


class TextEncoder:
    """A loaded model. It is thread-safe but not picklable: store its name, and call `load_text_encoder`.

    probe: the vector of a fixed text. Save it when fitting, and pass it to `check_probe` when transforming.
    width: the length of a vector.
    """

    def __init__(self, model: str) -> None:
        self.model = model
        directory = _resolve_model_directory(model)
        _reject_pickled_weights(model, directory)
        from sentence_transformers import SentenceTransformer
        from transformers.utils.logging import disable_progress_bar

        disable_progress_bar()  # it would write to stderr on every load
        try:
            self._network = SentenceTransformer(
                str(directory),
                local_files_only=True,
                trust_remote_code=False,
                model_kwargs={"use_safetensors": True},
            )
            self.probe = self._run_network([_PROBE_TEXT])[0]
        except Exception as error:  # each architecture and file format raises its own exception types
            reason = _get_first_line(error)
            raise KgstoreError(t"The text model {model} failed to load: {reason}") from error
        self.width = len(self.probe)

    def encode(self, texts: Sequence[str]) -> Floats:
        """Return one float32 unit vector per text. Each distinct text is encoded once.

        A text is truncated at the model's token limit. A vector depends on the other texts only by rounding.
        """
        distinct = sorted(set(texts))
        if not distinct:
            return np.zeros((0, self.width), np.float32)
        index_by_text = {text: index for index, text in enumerate(distinct)}
        with _LOCK:
            vectors = self._run_network(distinct)
        return vectors[[index_by_text[text] for text in texts]]

    def check_probe(self, expected: Floats) -> None:
        """Raise KgstoreError unless `expected`, the `probe` at fit time, came from the same weights."""
        if expected.shape != self.probe.shape or np.linalg.norm(expected - self.probe) > _PROBE_TOLERANCE:
            raise KgstoreError(
                t"The text model {self.model} has changed since the embedder was fitted. "
                t"Restore the earlier version, or fit again."
            )

    def _run_network(self, texts: list[str]) -> Floats:
        vectors = self._network.encode(texts, normalize_embeddings=True, show_progress_bar=False)
        return np.asarray(vectors, np.float32)


def load_text_encoder(model: str) -> TextEncoder:
    """Load `model`, a directory or a name on the Hugging Face Hub. The result is cached per process."""
    check_encoder_installed()
    path = Path(model).expanduser()
    with _LOCK:
        return _load_cached_encoder(str(path.resolve()) if model and path.is_dir() else model)


def check_encoder_installed() -> None:
    if not find_spec("sentence_transformers"):
        raise KgstoreError(
            "A pretrained text model requires sentence-transformers, which is not installed. "
            "Install kgstore's extra `encoder`, or run `pip install sentence-transformers`."
        )


@lru_cache(maxsize=2)
def _load_cached_encoder(model: str) -> TextEncoder:
    return TextEncoder(model)


def _resolve_model_directory(model: str) -> Path:
    """Return `model` if it is a directory. Otherwise download it into the Hugging Face cache."""
    if model and Path(model).is_dir():
        return Path(model)
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import HFValidationError, disable_progress_bars, validate_repo_id

    repository = model if "/" in model else f"{_DEFAULT_ORGANIZATION}/{model}"
    try:
        validate_repo_id(repository)
    except HFValidationError as error:
        raise UsageError(
            t"The text model {model} is neither a directory nor a name such as {EXAMPLE_MODEL}."
        ) from error
    try:
        with disable_progress_bars():
            return Path(snapshot_download(repository, allow_patterns=_DOWNLOAD_PATTERNS))
    except Exception as error:  # the hub's client and its HTTP library share no base exception
        reason = _get_first_line(error)
        raise KgstoreError(
            t"The text model {model} is not a directory, and downloading {repository} failed: {reason}"
        ) from error


def _reject_pickled_weights(model: str, directory: Path) -> None:
    """Raise KgstoreError if a module has only pickled weights, to which sentence-transformers falls back."""
    for pattern in _PICKLED_WEIGHT_PATTERNS:
        for path in directory.rglob(pattern, recurse_symlinks=True):
            replacement = "adapter_model.safetensors" if "adapter" in pattern else "model.safetensors"
            if not any((path.parent / name).exists() for name in (replacement, f"{replacement}.index.json")):
                raise KgstoreError(
                    t"The text model {model} has pickled weights in {path.name}, which kgstore never loads. "
                    t"Convert them to safetensors."
                )


def _get_first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
