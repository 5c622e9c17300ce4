"""Sample data and assertions for the tests of sources."""

from support import PREFIXES

# Blank nodes (shared, nested, in a list, as a root), non-ASCII IRIs, and literals that servers rewrite.
EDGE_CASES = """
:Special rdfs:subClassOf :Thing .
:a a :Thing ; :long 1234567.891234567e0 ; :longer 0.30000000000000004e0 ; :tiny 1.2345678901234567e-30 ;
   :float "1234567.9"^^xsd:float ; :yes true ; :no false ; :int "+1"^^xsd:int ; :decimal 1.50 ;
   :at "2020-01-02T03:04:05.120+00:00"^^xsd:dateTime ; :day "P1D"^^xsd:duration ;
   :year "P1Y2M"^^xsd:duration ;
   :text "é \\"quoted\\"\\nline"@en-GB ; :empty "" ; :to :é日本 ; :has _:shared, [ :has [ :to :far ] ] .
:b a :Special ; :has _:shared ; :list (1 2 3 4 5 :far) .
:é日本 :has _:shared ; :name "日本" .
_:shared :value 7 ; :to :far .
:far :value 8 ; :has [ :value 9 ] .
[] a :Nameless ; :to :a .
[] a :Nameless ; :has [ :value 10 ] .
"""
SELECTIONS = [
    {"root_class": "Thing"},
    {"root_class": "Thing", "depth": 1},
    {"root_class": "Thing", "depth": 4, "with_schema": True},
    {"root_class": "Thing", "depth": "all"},
    {"root_class": "Thing", "incoming": True},
    {"root_class": "Thing", "depth": "all", "incoming": True, "exclude": ["list"]},
    {"root_class": "Thing", "depth": 3, "exclude": ["to"]},
    {"root_class": "Nameless", "depth": 3},
]


def write_turtle(path, turtle):
    path.write_text(PREFIXES + turtle, encoding="utf-8")
    return path


def assert_same_graphs(actual, expected):
    assert actual.triples().rows() == expected.triples().rows()
    assert actual.fingerprint == expected.fingerprint
