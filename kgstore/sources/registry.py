"""Registers the kinds of source that `kgstore.open` accepts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from kgstore._utils.progress import ProgressCallback
from kgstore.io.files import PathLike

from .source import Source


@dataclass(frozen=True)
class OpenOptions:
    """The keyword arguments of `kgstore.open`."""

    source_graphs: Sequence[str]
    lenient: bool
    base: str
    timeout: float
    trusted: bool
    progress: ProgressCallback | None
    context: Mapping[str, PathLike] | None = None


@dataclass(frozen=True)
class SourceKind:
    recognises: Callable[[Any], bool]
    open: Callable[[Any, OpenOptions], Source]
    applies_source_graphs: bool


KINDS: dict[str, SourceKind] = {}


def register_source(
    name: str,
    recognises: Callable[[Any], bool],
    open: Callable[[Any, OpenOptions], Source],
    *,
    applies_source_graphs: bool = False,
) -> None:
    """Add a kind of source to `kgstore.open`. Kinds that were registered later take precedence.

    name: identifies the kind. Registering a name again replaces that kind.
    recognises: returns whether the `source` argument of `kgstore.open` is of this kind.
    open: creates the Source from that argument and the keyword arguments of `kgstore.open`.
    applies_source_graphs: whether `open` itself limits the source to `options.source_graphs`. Otherwise
        kgstore reads those graphs from it into memory.
    """
    KINDS[name] = SourceKind(recognises, open, applies_source_graphs)


def find_source_kind(location: Any) -> SourceKind | None:
    return next((kind for kind in reversed(KINDS.values()) if kind.recognises(location)), None)
