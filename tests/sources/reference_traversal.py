"""A reference implementation of traversal, one triple at a time, as an oracle for the tests."""

import re
from collections import Counter

import pyoxigraph as ox

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
TYPE = f"<{RDF}type>"
REIFIES = f"<{RDF}reifies>"


def format_term(term):
    return f"<<( {term} )>>" if isinstance(term, ox.Triple) else str(term)


def get_triples(store):
    return {tuple(map(format_term, quad.triple)) for quad in store}


def count_unlabelled(triples):
    return Counter(
        tuple(re.sub(r"_:\w+|<urn:kgstore:blank:\w+>", "[]", term) for term in row) for row in triples
    )


def traverse_reference(
    triples, root, depth=2, incoming=False, with_schema=False, exclude=(), plain_hops=False
):
    excluded = [f"<{iri}>" for iri in exclude]
    triples = [
        (s, p, o)
        for s, p, o in triples
        if p not in excluded and not any(f" {term} " in o for term in excluded)
    ]
    selected = set()
    visited = set()

    def select_triple(triple, reached):
        selected.add(triple)
        for annotation in triples:
            if annotation[1:] == (REIFIES, "<<( {} {} {} )>>".format(*triple)) and not plain_hops:
                selected.add(annotation)
                visit(annotation[0], "reifier", reached)

    def follow_edge(node, role, reached):
        if node.startswith("_:") and not plain_hops:
            visit(node, role, reached)
        elif role == "node" and not node.startswith(('"', "<<")):
            reached.add(node)

    def visit(node, role, reached):
        if (node, role) in visited:
            return
        visited.add((node, role))
        for s, p, o in triples:
            if s == node and (role, p) != ("reifier", REIFIES):
                select_triple((s, p, o), reached)
                is_schema = role == "expression" or (p == TYPE and not with_schema)
                follow_edge(o, "expression" if is_schema else "node", reached)
            if o == node and incoming and role == "node" and p != TYPE:
                select_triple((s, p, o), reached)
                follow_edge(s, "node", reached)

    frontier = {root}
    for _ in range(99 if depth == "all" else depth):
        reached = set()
        for node in frontier:
            visit(node, "node", reached)
        frontier = reached
    return selected
