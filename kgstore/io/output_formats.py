"""Map the file suffixes that each output accepts to their `file_kinds` constants."""

from collections.abc import Mapping
from pathlib import Path

from kgstore.errors import UsageError

from . import file_kinds
from .files import PathLike
from .outputs import Output

_TABLE_SUFFIXES = (".csv", ".parquet")
_TURTLE = {".ttl": file_kinds.RDF_RESULTS}

FIGURE_FORMATS = dict.fromkeys((".png", ".svg", ".pdf"), file_kinds.FIGURE)
VECTOR_FORMATS = dict.fromkeys((*_TABLE_SUFFIXES, ".npz"), file_kinds.VECTORS)
DISTANCE_FORMATS = dict.fromkeys(VECTOR_FORMATS, file_kinds.DISTANCES)
NEIGHBOUR_FORMATS = dict.fromkeys(_TABLE_SUFFIXES, file_kinds.NEIGHBOURS) | _TURTLE
PREDICTION_FORMATS = dict.fromkeys(_TABLE_SUFFIXES, file_kinds.PREDICTIONS) | _TURTLE
SURVEY_FORMATS = (
    {".html": file_kinds.SURVEY_PAGE} | _TURTLE | dict.fromkeys(_TABLE_SUFFIXES, file_kinds.SURVEY_TABLE)
)
CHANGE_FORMATS = dict.fromkeys(_TABLE_SUFFIXES, file_kinds.CHANGED_TRIPLES) | FIGURE_FORMATS
SERIES_FORMATS = {".nq": file_kinds.SERIES}
SCRIPT_FORMATS = {".ru": file_kinds.SERIES_SCRIPT}
MODEL_FORMATS = {"*": file_kinds.MODEL}


def resolve_output_format(path: PathLike, formats: Mapping[str, str]) -> Output:
    """Return the `Output` for `path`, or raise `UsageError` if its suffix is not in `formats`.

    formats: the file kind for each allowed suffix. The key "*" allows any suffix.
    """
    kind = formats.get(Path(path).suffix.lower(), formats.get("*"))
    if kind is None:
        raise UsageError(f"Unsupported file suffix in {path}. Use {', '.join(formats)}.")
    return Output(path, kind)
