"""Times schema-profile against hpo3's Resnik similarity, and file to vectors against pyoxigraph's load."""

import pickle
import sys

import numpy as np
from core_speed import LOAD
from measure import print_comparison, run_python, time_function, write_mutag_copies
from specialists import compute_resnik_similarities, create_phenotype_sets
from tasks import load_collection

import kgstore
from kgstore.embedders.features import expansion
from kgstore.schema.hierarchy import Hierarchy


def find_nearest_by_profile(pickled):
    """Search a fresh copy, so that no cache of the graphs or their hierarchy is reused."""
    expansion._build_ancestor_lookup.cache_clear()
    graphs = pickle.loads(pickled)
    graphs = graphs.with_context(hierarchy=Hierarchy(graphs.hierarchy.statements))
    vectors = kgstore.embedder("schema-profile").fit_transform(graphs)
    similarities = vectors @ vectors.T
    np.fill_diagonal(similarities, -1)
    return similarities.argmax(axis=1)


def time_patient_search():
    graphs = load_collection("patients")
    sets = create_phenotype_sets(graphs)
    pickled = pickle.dumps(graphs)
    ours = time_function(lambda: find_nearest_by_profile(pickled), 5)
    peer = time_function(lambda: compute_resnik_similarities(sets).argmax(axis=1), 1)
    print_comparison("The nearest of all patients, CPU", ours.cpu, "hpo3's Resnik", peer.cpu, 30)
    print_comparison("  wall", ours.wall, "hpo3's Resnik", peer.wall, 30)


def time_file_to_vectors(path):
    ours = run_python(
        "-m", "kgstore", "embed", path, "--class", "Compound", "--out", "vectors.npz", repeats=3
    )
    assert ours.exit_code == 0, ours.output
    load = run_python("-c", LOAD, path, repeats=3)
    print_comparison(
        "File to schema-profile vectors, 11,900 graphs", ours.wall, "pyoxigraph's load", load.wall, 0.5
    )
    print(f"  peak memory: {ours.megabytes:.0f} MB")


if __name__ == "__main__":
    time_patient_search()
    if "--small" not in sys.argv:
        time_file_to_vectors(write_mutag_copies(35))
