"""Hypothesis profiles, and the data fixtures that all tests share."""

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import kgstore

seeded = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
settings.register_profile("quick", seeded, max_examples=15)
settings.register_profile("thorough", seeded, max_examples=200)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """Return the directory of the public data sets."""
    if not os.environ.get("KGSTORE_DATA"):
        pytest.skip(
            "KGSTORE_DATA does not name a directory with MUTAG, AIFB and BGS (see docs/development.md)"
        )
    return Path(os.environ["KGSTORE_DATA"]).resolve()


@pytest.fixture(scope="session")
def demo():
    return kgstore.demo_graphs()


@pytest.fixture(scope="session")
def mutag(data):
    return kgstore.open(data / "mutag.nt.gz").split(root_class="Compound")


@pytest.fixture(scope="session")
def aifb(data):
    return kgstore.open(data / "aifb-stripped.nt.gz").split(roots=data / "aifb-labels.tsv")
