"""Locates and reads users' files and the package's resource files."""

import os
import re
from importlib import resources
from pathlib import Path

from kgstore._utils.urls import redact_url
from kgstore.errors import KgstoreError, format_suggestion

PathLike = str | os.PathLike[str]
MAX_TEXT_BYTES = 256 * 2**20


def require_path(path: PathLike) -> Path:
    """Return `path` with `~` expanded; raise if it does not exist. It may be a URL, so errors redact it."""
    expanded = Path(os.path.expanduser(path))  # noqa: PTH111 (Path raises on an unknown user)
    if os.path.exists(expanded):  # noqa: PTH110 (Path raises on a long name, and quotes it)
        return expanded
    if re.search(r"(?i)\bhttps?:/", str(expanded)):
        raise KgstoreError(
            f"{redact_url(path)} is a URL, but a file or directory is required. Download it first."
        )
    if redact_url(expanded) != str(expanded):
        raise KgstoreError(
            f"No such file or directory: {redact_url(expanded)}. An endpoint URL starts with http:// or https://."
        )
    raise KgstoreError(f"No such file or directory: {expanded}.{_suggest_sibling(expanded)}")


def _suggest_sibling(path: Path) -> str:
    try:
        hint = format_suggestion(path.name, [sibling.name for sibling in path.parent.iterdir()])
    except OSError, ValueError:
        return ""
    return hint if hint.endswith("?") else ""


def read_text(path: PathLike) -> str:
    """Read a user's UTF-8 file, with or without a BOM."""
    path = require_path(path)
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise KgstoreError(f"{path} exceeds the limit of {MAX_TEXT_BYTES >> 20} MB for a table or script.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise KgstoreError(f"{path} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from error
    except OSError as error:
        raise KgstoreError(f"Cannot read {path}: {error.strerror}.") from error


def get_resource_path(package: str, name: str) -> Path:
    """Return the path of the resource `name` in a subpackage such as `queries` or `ontologies`."""
    return Path(str(resources.files(f"kgstore.{package}"))) / name
