"""Times graph2vec against WL hashing over NetworkX graphs followed by gensim on two threads."""

import hashlib

import networkx as nx
from gensim.models.doc2vec import Doc2Vec, TaggedDocument
from measure import load_mutag, print_comparison, time_function

import kgstore


def convert_to_networkx(graph: kgstore.GraphSet):
    view = graph.to_labelled_graphs()
    converted = nx.DiGraph()
    converted.add_nodes_from((node, {"label": str(label)}) for node, label in enumerate(view.label.tolist()))
    converted.add_edges_from(zip(view.source.tolist(), view.target.tolist(), strict=True))
    return converted


def compute_wl_words(graph, rounds):
    labels = nx.get_node_attributes(graph, "label")
    words = list(labels.values())
    for _ in range(rounds):
        texts = {
            node: "_".join([label, *sorted(labels[other] for other in graph.successors(node))])
            for node, label in labels.items()
        }
        labels = {node: hashlib.md5(text.encode()).hexdigest() for node, text in texts.items()}
        words += labels.values()
    return words


def train_with_gensim(graphs, settings):
    documents = [
        TaggedDocument(compute_wl_words(graph, settings.rounds), [str(index)])
        for index, graph in enumerate(graphs)
    ]
    return Doc2Vec(
        documents,
        dm=0,
        window=0,
        workers=2,
        vector_size=settings.width,
        epochs=settings.epochs,
        alpha=settings.learning_rate,
        negative=settings.negatives,
        sample=settings.sample,
        min_count=settings.min_count,
        seed=settings.seed,
    )


def main():
    graphs = load_mutag()
    converted = [convert_to_networkx(graph) for graph in graphs]  # not charged to the peer
    settings = kgstore.embedder("graph2vec")
    # A slice starts without the cached views of an earlier repeat.
    ours = time_function(lambda: kgstore.embedder(settings).fit(graphs[:]))
    peer = time_function(lambda: train_with_gensim(converted, settings))
    assert len(ours.return_value.vocabulary_) == len(peer.return_value.wv)
    assert ours.return_value.counts_.sum() == peer.return_value.corpus_total_words
    print(f"MUTAG: {peer.return_value.corpus_total_words:,} tokens, {settings}")
    print_comparison("graph2vec, CPU time", ours.cpu, "NetworkX and gensim", peer.cpu, 2)
    print_comparison("graph2vec, wall time", ours.wall, "NetworkX and gensim", peer.wall, 1)


if __name__ == "__main__":
    main()
