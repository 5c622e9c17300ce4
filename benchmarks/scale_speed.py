"""Times the jobs that grow fastest with a collection, each against a reference.

Name the parts to run (neighbours, series, dgk, evaluate); by default, all. `all-shapes` adds more inputs.
"""

import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from measure import print_comparison, run_python, time_function, write_mutag_copies
from shapes import write_shape
from tasks import get_task_path, load_collection

import kgstore
from kgstore._utils.arrays import expand_groups
from kgstore.embedders.distances import compute_candidate_distances, compute_squared_norms
from kgstore.embedders.features.subtrees import Subtrees
from kgstore.retrieval.approximate.search import find_neighbours

GRAPH_COUNT = 100_000
K = 10
EXACT_ROWS = 2048
SERIES_TARGET = 30
DGK_EPOCHS = 1
ALL_SHAPES = "all-shapes" in sys.argv


def create_blends(graphs, count):
    """Create distinct graphs with real content: 60% of one real graph, and 30% of each of two more."""
    random = np.random.default_rng(0)
    parts = []
    for share in (0.6, 0.3, 0.3):
        blend, rows = expand_groups(graphs.offsets, random.integers(len(graphs), size=count))
        is_sampled = random.random(len(rows)) < share
        parts.append((blend[is_sampled], rows[is_sampled]))
    blend, rows = map(np.concatenate, zip(*parts, strict=True))
    names = [f"urn:blend:{n}" for n in range(count)]
    triples = (graphs.s, graphs.p, graphs.o)
    return kgstore.GraphSet.from_ids(
        names, graphs.terms, [blend, *(ids[rows] for ids in triples)], **graphs.context
    )


def time_exact_search(vectors, metric):
    """Search `EXACT_ROWS` rows in single precision, and extrapolate the time linearly to all rows."""
    points = vectors / np.linalg.norm(vectors, axis=1, keepdims=True) if metric == "cosine" else vectors
    offsets = np.einsum("ij,ij->i", points, points) / 2
    blocks = []
    start = time.perf_counter()
    for rows in np.arange(EXACT_ROWS).reshape(-1, 512):
        scores = offsets - points[rows] @ points.T
        scores[np.arange(len(rows)), rows] = np.inf
        blocks.append(np.argpartition(scores, K, axis=1)[:, :K])
    return (time.perf_counter() - start) * len(vectors) / EXACT_ROWS, np.vstack(blocks)


def compare_searches(name, graphs, technique):
    model = kgstore.embedder(technique)
    vectors = model.vectors(graphs, fit=True)
    ours = time_function(lambda: find_neighbours(vectors, K, model.metric), repeats=1)
    seconds, exact_indices = time_exact_search(vectors, model.metric)
    print_comparison(
        f"The ten nearest of {name}, by {technique}", ours.wall, "exact search in blocks", seconds, 5
    )
    limits = compute_candidate_distances(
        vectors, compute_squared_norms(vectors), np.arange(EXACT_ROWS), exact_indices, model.metric
    )
    distances = ours.return_value.neighbours.distances[:EXACT_ROWS]
    recall = (distances <= limits.max(axis=1, keepdims=True) * (1 + 1e-9)).mean()
    reported = ours.return_value.recall or 1
    print(f"  recall: {reported:.3f} as it reports, {recall:.3f} on {EXACT_ROWS:,} other graphs")


def time_neighbour_search():
    compare_searches(
        "100,000 blends of proteins", create_blends(load_collection("yeast"), GRAPH_COUNT), "schema-profile"
    )
    if ALL_SHAPES:
        tiny = kgstore.open(write_shape("100,000 tiny graphs")).split(root_class="Root")
        compare_searches("100,000 tiny graphs", tiny, "schema-profile")
        compare_searches("100,000 tiny graphs", tiny, "schema-sketch")
        compare_searches(
            "100,000 blends of sentences",
            create_blends(load_collection("sts"), GRAPH_COUNT),
            "schema-profile",
        )


def time_series():
    options = "--class Root --technique schema-sketch --technique wl --length 10 --repeats 1"
    for name in ("1M-triple graph", "hub of 100,000"):
        result = run_python(
            "-m", "kgstore", "benchmark", write_shape(name), *options.split(), max_gigabytes=8
        )
        assert result.exit_code == 0 and "failed" not in result.output, result.output
        verdict = "met" if result.wall <= SERIES_TARGET else "MISSED"
        figures = f"{result.wall:.0f} s, {result.megabytes:,.0f} MB"
        print(f"benchmark, {name}: {figures} (target {SERIES_TARGET}: {verdict})", flush=True)


def measure_dgk_seconds(path, use_gensim):
    from gensim.models import Word2Vec

    graphs = kgstore.open(path).split(root_class="Compound")
    model = kgstore.embedder("dgk", epochs=DGK_EPOCHS)
    if not use_gensim:
        return time_function(lambda: model.fit_transform(graphs), repeats=1).cpu
    tokens = Subtrees(graphs, model.rounds).extract_tokens()
    model.vocabulary_, counts = tokens.count_distinct()
    words = list(map(str, range(counts.shape[1])))
    documents = [[words[word] for word in sentence] for sentence in model._build_sentences(tokens, counts)]
    settings = {"vector_size": model.width, "window": model.window, "epochs": model.epochs}
    peer = Word2Vec(sg=1, min_count=1, workers=1, **settings)
    peer.build_vocab(documents)  # not charged to the peer
    return time_function(
        lambda: peer.train(documents, total_examples=len(documents), epochs=peer.epochs), repeats=1
    ).cpu


def time_dgk():
    """Train both at once, on one thread each. One epoch instead of five gives our overhead more weight."""
    with ProcessPoolExecutor(2) as pool:
        ours, peer = pool.map(measure_dgk_seconds, [write_mutag_copies(35)] * 2, [False, True])
    print_comparison(
        "dgk of 11,900 graphs, CPU", ours, "gensim's training on the same documents", peer, 1 / 1.5
    )


def time_evaluation():
    """Compare 330 graphs with 3,300, the worst case: the kernel is quadratic in up to 3,000 graphs."""
    graphs, labels = kgstore.labelled_graphs(
        kgstore.open(get_task_path("nci1.nq.gz")), table=get_task_path("nci1-classes.tsv")
    )
    order = np.random.default_rng(0).permutation(len(graphs))

    def compute_accuracy(count):
        indices = order[:count]
        evaluation = kgstore.evaluate(graphs[indices], [labels[row] for row in indices], repeats=1)
        return evaluation.scores["accuracy"][0]

    compute_accuracy(50)  # warms up the imports
    small = time_function(lambda: compute_accuracy(330))
    large = time_function(lambda: compute_accuracy(3300), repeats=1)
    ratio = large.wall / small.wall
    print(
        f"evaluate: {small.wall:.1f} s for 330 molecules, {large.wall:.1f} s for 3,300: {ratio:.1f} times "
        f"(target 12: {'met' if ratio <= 12 else 'MISSED'}). "
        f"Accuracy {small.return_value:.3f}; {large.return_value:.3f}"
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", kgstore.KgstoreWarning)
    parts = {
        "neighbours": time_neighbour_search,
        "series": time_series,
        "dgk": time_dgk,
        "evaluate": time_evaluation,
    }
    for name in [name for name in sys.argv[1:] if name != "all-shapes"] or parts:
        parts[name]()
