import random

import pyoxigraph as ox
import pytest
from sources.mock_endpoint import MockEndpoint
from support import PREFIXES, create_store

import kgstore

SCHEMA = ":Cat rdfs:subClassOf :Animal . :Dog rdfs:subClassOf :Animal . :owns owl:inverseOf :ownedBy ."


def build_person(number, rng):
    """Return Turtle with collection-level features: names that recur far apart, and shared blank nodes."""
    return f"""
    :p{number:02} a :Person ; :age {rng.randrange(90)} ; :serial "s{number}" ; :town :t{number % 13} ;
        :motto "{rng.choice(["live well", "be well", "live long"])}" ; :likes :topic{number % 7} ;
        :owns [ a :{rng.choice(["Cat", "Dog"])} ; :weight {rng.random():.2f} ] ; :club _:c{number % 3} .
    _:c{number % 3} :size {number % 3} . :topic{number % 7} skos:broader :field{number % 7 % 2} ."""


@pytest.fixture(scope="session")
def people():
    """Turtle about 30 people."""
    rng = random.Random(0)
    return SCHEMA + "".join(build_person(number, rng) for number in range(30))


@pytest.fixture
def sources(people, tmp_path, monkeypatch):
    """Return a function that serves the same TriG (default: `people`) as a file, a store and an endpoint."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    endpoints = []

    def create_sources(trig=people):
        file = tmp_path / "data.trig"
        file.write_text(PREFIXES + trig)
        kgstore.load(tmp_path / "store", file)
        endpoints.append(MockEndpoint(create_store(trig)))
        return {"file": file, "store": tmp_path / "store", "endpoint": endpoints[-1].url}

    yield create_sources
    for endpoint in endpoints:
        endpoint.stop()


@pytest.fixture
def store(people, tmp_path):
    """The people in a store on disk."""
    ox.Store(str(tmp_path / "store")).extend(create_store(people))
    return tmp_path / "store"
