"""Times the miner against gspan-mining on a series: directed patterns of up to three nodes, support 2."""

import tempfile
from pathlib import Path

import numpy as np
from gspan_mining.gspan import gSpan
from measure import load_mutag, print_comparison, time_function

from kgstore.embedders.features.subgraphs import Edges, find_patterns
from kgstore.perturbations.sampling import sample_series

LENGTH = 100
MAX_NODES = 3
SUPPORT = 2
MAX_EDGES = MAX_NODES * MAX_NODES


class QuietGspan(gSpan):
    """Skips the report, which prints each pattern and needs pandas < 2. That favours the peer."""

    def _report(self, projected):
        self._frequent_subgraphs.append({embedding.gid for embedding in projected})


def write_gspan(graphs, path):
    with path.open("w") as file:
        for index, graph in enumerate(graphs):
            file.write(f"t # {index}\n")
            file.writelines(f"v {node} {label}\n" for node, label in enumerate(graph.node_labels))
            edges = zip(graph.nodes.source, graph.nodes.target, graph.terms.hashes[graph.p], strict=True)
            file.writelines(f"e {source} {target} {label}\n" for source, target, label in edges)
        file.write("t # -1\n")


def count_patterns(graphs):
    patterns = find_patterns(Edges.from_graphs(graphs), MAX_NODES, MAX_EDGES, budget=2_000_000)
    return np.count_nonzero(np.unique(patterns.token, return_counts=True)[1] >= SUPPORT)


def count_gspan_patterns(path):
    miner = QuietGspan(
        str(path), SUPPORT, min_num_vertices=2, max_num_vertices=MAX_NODES, is_undirected=False
    )
    miner.run()
    return len(miner._frequent_subgraphs)


def compare_miners(graphs, labels):
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "series.data"
        write_gspan(graphs, path)
        peer = time_function(lambda: count_gspan_patterns(path), repeats=1)
    ours = time_function(lambda: count_patterns(graphs[:]))
    # The counts differ because the peer's directed search misses patterns, such as every in-star.
    print(
        f"{graphs}, labels by {labels}: "
        f"kgstore {ours.return_value:,} patterns, gspan-mining {peer.return_value:,}"
    )
    print_comparison(f"mining, labels by {labels}, CPU time", ours.cpu, "gspan-mining", peer.cpu, 10)


if __name__ == "__main__":
    series = sample_series(load_mutag(), "delete", LENGTH, seed=0).graphs
    for labels in ("type", "iri"):
        compare_miners(series.with_entity_labels(labels), labels)
