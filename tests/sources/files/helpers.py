"""Helpers for the tests of file sources."""

from support import EX

import kgstore

RDF_START_TAG = f'<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="{EX}">'


def read_objects(path, **options):
    return sorted(kgstore.open(path, **options).match()["o"])


def make_lines(count):
    return [f'<{EX}s{n}> <{EX}p> "{n}" .\n' for n in range(count)]
