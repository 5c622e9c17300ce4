import pytest
from textual import _wait


@pytest.fixture(autouse=True)
def _isolate_directories(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("kgstore.tui.preferences.user_state_path", lambda name: tmp_path / ".state" / name)
    monkeypatch.setattr(_wait, "SLEEP_GRANULARITY", 0.002)  # the pilot's pause after each key
