"""Reference implementations of kgstore's jobs with rdflib, NetworkX and GraKeL.

`python peers.py FILE` goes from a MUTAG file to its WL kernel, and prints the kernel's sum.
"""

import gzip
import random
import sys
from functools import cache

COMPOUND = "http://dl-learner.org/carcinogenesis#Compound"
WL_ROUNDS = 2  # on both sides of every comparison; as in Bonte et al.


def iter_rdflib_graphs(path):
    """Yield each compound's triples within two hops, as kgstore selects them by default."""
    import rdflib

    with (gzip.open if str(path).endswith(".gz") else open)(path, "rb") as file:
        kg = rdflib.Graph().parse(file, format="nt")
    for root in sorted(kg.subjects(rdflib.RDF.type, rdflib.URIRef(COMPOUND))):
        first = list(kg.triples((root, None, None)))
        neighbours = {o for _, p, o in first if p != rdflib.RDF.type and not isinstance(o, rdflib.Literal)}
        yield {*first, *(triple for node in neighbours for triple in kg.triples((node, None, None)))}


@cache
def import_grakel():
    """Import GraKeL 0.1.10, which expects `ComplexWarning` at its location before NumPy 2."""
    import numpy as np

    np.ComplexWarning = np.exceptions.ComplexWarning
    import grakel

    return grakel


def create_grakel_graph(triples):
    """Create the labelled graph of de Vries and de Rooij, over integer nodes."""
    node_ids = {}
    labels = {}
    successors = {}
    for triple in triples:
        for node, label in zip((triple[0], triple, triple[2]), triple, strict=True):
            if node not in node_ids:
                node_ids[node] = len(node_ids)
                labels[node_ids[node]] = str(label)
                successors[node_ids[node]] = []
        successors[node_ids[triple[0]]].append(node_ids[triple])
        successors[node_ids[triple]].append(node_ids[triple[2]])
    return import_grakel().Graph(successors, node_labels=labels)


def compute_grakel_kernel(graphs):
    return import_grakel().WeisfeilerLehman(n_iter=WL_ROUNDS).fit_transform(graphs)


def run_algorithm_1(first, second, length):
    """Run Algorithm 1 of Bonte et al. on rdflib graphs, until a round changes nothing."""
    import networkx as nx
    import rdflib

    rng = random.Random(0)
    graph = first + rdflib.Graph()
    deletes = sorted(first - second)
    adds = sorted(second - first)

    def try_edit(triples, apply, undo):
        for _ in range(100 if triples else 0):
            triple = rng.choice(triples)
            apply(triple)
            if len(graph) and nx.is_connected(nx.Graph((s, o) for s, _, o in graph)):
                triples.remove(triple)
                return True
            undo(triple)
        return False

    series = [set(graph)]
    while try_edit(deletes, graph.remove, graph.add) | try_edit(adds, graph.add, graph.remove):
        series.append(set(graph))
    return [series[step * (len(series) - 1) // (length - 1)] for step in range(length)]


if __name__ == "__main__":
    print(
        compute_grakel_kernel(
            [create_grakel_graph(triples) for triples in iter_rdflib_graphs(sys.argv[1])]
        ).sum()
    )
