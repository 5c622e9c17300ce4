import os
import shutil
from pathlib import Path

import pytest
from sources import servers
from sources.mock_endpoint import MockEndpoint
from support import create_store

from kgstore.sources.endpoint import client

VIRTUOSO_BUILDS = ["virtuoso_system", "virtuoso_extra"]


@pytest.fixture(autouse=True)
def _isolate_endpoint_environment(monkeypatch):
    for name in ("USER", "PASSWORD", "TOKEN", "ORIGIN", "CONTACT"):
        monkeypatch.delenv(f"KGSTORE_{name}", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(client, "BACKOFF_SECONDS", 0.01)


@pytest.fixture
def serve():
    """Return a function that starts a mock endpoint over TriG text."""
    mocks = []

    def start(trig="", **options):
        mocks.append(MockEndpoint(create_store(trig), **options))
        return mocks[-1]

    yield start
    for mock in mocks:
        mock.stop()


# Each real server starts once per session. `server.serve(trig)` replaces its data and returns its URL.
# Mark tests that use them with `xdist_group("servers")`, so that only one process starts them.


@pytest.fixture(scope="session")
def oxigraph_server(tmp_path_factory):
    with servers.run_oxigraph(tmp_path_factory.mktemp("oxigraph")) as server:
        yield server


@pytest.fixture(scope="session")
def virtuoso_system_server(tmp_path_factory):
    """The build on PATH."""
    if not (executable := shutil.which("virtuoso-t")):
        pytest.skip("Virtuoso is not installed (Debian: virtuoso-opensource-7-bin)")
    with servers.run_virtuoso(tmp_path_factory.mktemp("virtuoso"), Path(executable).parent) as server:
        yield server


@pytest.fixture(scope="session")
def virtuoso_extra_server(tmp_path_factory):
    """The build in the bin directory `KGSTORE_VIRTUOSO`. A wrong directory is an error, not a skip."""
    if not (bin_directory := os.environ.get("KGSTORE_VIRTUOSO")):
        pytest.skip("KGSTORE_VIRTUOSO is not set (conda-forge: virtuoso-opensource)")
    with servers.run_virtuoso(tmp_path_factory.mktemp("virtuoso"), Path(bin_directory).absolute()) as server:
        yield server


@pytest.fixture(scope="session", params=VIRTUOSO_BUILDS)
def virtuoso_server(request):
    """Each build of Virtuoso in turn."""
    return request.getfixturevalue(f"{request.param}_server")


@pytest.fixture(scope="session")
def jena_server(tmp_path_factory):
    if not (shutil.which("javac") and (servers.JARS / "jena-arq.jar").exists()):
        pytest.skip("Jena is not installed (Debian: libapache-jena-java and default-jdk-headless)")
    with servers.run_jena(tmp_path_factory.mktemp("jena")) as server:
        yield server


@pytest.fixture(scope="session", params=["oxigraph", *VIRTUOSO_BUILDS, "jena"])
def server(request):
    """Each real server in turn."""
    return request.getfixturevalue(f"{request.param}_server")
