import pytest


@pytest.fixture
def write_file(tmp_path):
    """Return a function that writes text or bytes to a path relative to `tmp_path`."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
