"""Measures Hits@1 across two collections, and writes the table into docs/results.md.

With task names as arguments, it prints the rows of those tasks and writes nothing.
"""

import sys
import time
import warnings

import numpy as np
import polars as pl
from pages import write_table
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from tasks import get_task_path, load_collection

import kgstore
from kgstore.embedders.features.term_texts import get_term_texts

TASK_NAMES = ("abt-buy", "imdb-tmdb", "anatomy", "doremus", "dbp-fr-en")
TECHNIQUES = ("schema-profile", "tfidf")


def load_both_collections(name):
    """Return the graphs of both collections of a task, and the index of the second's first graph."""
    first, second = (load_collection(f"{name}-{side}") for side in "ab")
    return kgstore.GraphSet.concat([first, second]), len(first)


def compute_hits_at_1(name, vectors):
    """Return the share of matched graphs whose nearest graph in the second collection is their match."""
    graphs, second_start = load_both_collections(name)
    index_by_name = {graph: index for index, graph in enumerate(graphs.names)}
    matches = pl.read_csv(get_task_path(f"{name}-matches.tsv"), separator="\t")
    first, second = (matches[side].replace_strict(index_by_name).to_numpy() for side in "ab")
    cosines = vectors[first] @ vectors[second_start:].T
    nearest = (cosines.toarray() if sparse.issparse(cosines) else cosines).argmax(axis=1)
    return np.mean(nearest + second_start == second)


def measure_cpu_seconds(function, argument):
    start = time.process_time()
    return function(argument), time.process_time() - start


def measure_task(name):
    graphs, _ = load_both_collections(name)
    texts = get_term_texts(graphs.terms).fill_null("").to_numpy()[graphs.o]
    documents = [" ".join(part) for part in np.split(texts, graphs.offsets[1:-1])]
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True)
    results = [
        measure_cpu_seconds(kgstore.embedder(technique).fit_transform, graphs) for technique in TECHNIQUES
    ]
    results.append(measure_cpu_seconds(vectorizer.fit_transform, documents))
    return [name, *(f"{compute_hits_at_1(name, vectors):.3f} ({cpu:.1f} s)" for vectors, cpu in results)]


if __name__ == "__main__":
    warnings.simplefilter("ignore", kgstore.KgstoreWarning)
    rows = [measure_task(name) for name in sys.argv[1:] or TASK_NAMES]
    print(*(" | ".join(row) for row in rows), sep="\n")
    if not sys.argv[1:]:
        heading = ["task", *(f"`{name}`" for name in TECHNIQUES), "scikit-learn's character TF-IDF"]
        write_table("text speed", heading, rows)
