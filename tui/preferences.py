"""Persists the theme, the recent sources and the SPARQL history between sessions."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Self

from platformdirs import user_state_path

from kgstore._utils.urls import is_masked, is_url
from kgstore.errors import KgstoreError
from kgstore.io.outputs import write_text

FORMAT_VERSION = 1
MAX_HISTORY = 200
MAX_RECENT = 8


def _get_path() -> Path:
    return user_state_path("kgstore") / "tui.json"


@dataclass
class Preferences:
    """history: rows of time, outcome and text, newest first. recent: sources, newest first."""

    theme: str = ""
    history: list[tuple[str, str, str]] = field(default_factory=list)
    recent: list[str] = field(default_factory=list)

    @classmethod
    def load(cls) -> Self:
        """Load the saved preferences, or the defaults if the file is missing or corrupt."""
        with suppress(OSError, ValueError, TypeError, KeyError):
            saved = json.loads(_get_path().read_bytes())
            if saved["format"] == FORMAT_VERSION:
                history = [(str(time), str(outcome), str(text)) for time, outcome, text in saved["history"]]
                return cls(str(saved["theme"]), history, [*map(str, saved.get("recent", ()))])
        return cls()

    def add_history_entry(self, text: str, outcome: str) -> None:
        others = [entry for entry in self.history if entry[2] != text]
        self.history = [(datetime.now().strftime("%m-%d %H:%M"), outcome, text), *others][:MAX_HISTORY]

    def add_recent_source(self, location: str) -> None:
        """Record the redacted `location`, unless redaction removed a key that is needed to reopen it."""
        if not is_masked(location):
            source = location if is_url(location) else str(Path(location).expanduser().absolute())
            self.recent = list(dict.fromkeys([source, *self.recent]))[:MAX_RECENT]

    def save(self) -> None:
        """Write the preferences. Ignore errors, so that a read-only directory cannot prevent quitting."""
        with suppress(OSError, KgstoreError):
            _get_path().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_text(_get_path(), json.dumps({"format": FORMAT_VERSION, **asdict(self)}))
