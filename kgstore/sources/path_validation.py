"""Rejects a URL where a path is expected, without exposing its credentials."""

import os
from pathlib import Path

from kgstore._utils.urls import redact_url
from kgstore.errors import UsageError
from kgstore.io.files import PathLike


def check_is_path(location: PathLike) -> PathLike:
    """Return `location`, or raise if it is a URL, whose password a "no such file" error would print."""
    text = os.fspath(location)
    redacted = redact_url(text)
    if (redacted != text or "://" in text) and not Path(text).exists():
        raise UsageError(
            f"No such file or directory: {redacted}. Only a source can be a URL, which must start with "
            "http:// or https://; download other files first."
        )
    return location
