"""Times WL, schema-sketch and series against their peers. `--small` omits the 11,900 graphs."""

import sys
from pathlib import Path

import peers
from measure import get_data_path, load_mutag, print_comparison, run_python, time_function, write_mutag_copies

import kgstore

OPEN = "import sys, kgstore; graphs = kgstore.open(sys.argv[1]).split(root_class='Compound'); "
KERNEL = OPEN + f"print(kgstore.embedder('wl', rounds={peers.WL_ROUNDS}).kernel(graphs).sum())"
LOAD = "import sys, os, pyoxigraph; s = pyoxigraph.Store(); s.bulk_load(path=sys.argv[1]); os._exit(0)"


def time_prepared_inputs():
    graphs = load_mutag()
    converted = [
        peers.create_grakel_graph(triples)
        for triples in peers.iter_rdflib_graphs(get_data_path("mutag.nt.gz"))
    ]
    grakel = time_function(lambda: peers.compute_grakel_kernel(converted), 5)
    # A fresh slice each time, so that nothing cached on the GraphSet is reused.
    wl = time_function(lambda: kgstore.embedder("wl", rounds=peers.WL_ROUNDS).kernel(graphs[:]), 5)
    sketch = time_function(lambda: kgstore.embedder("schema-sketch").fit_transform(graphs[:]), 5)
    print_comparison("WL kernel of MUTAG, from prepared inputs", wl.wall, "GraKeL", grakel.wall, 10)
    print_comparison("schema-sketch of MUTAG", sketch.wall, "GraKeL's WL", grakel.wall, 3)


def time_series():
    graphs = load_mutag()
    pairs = [graphs[start : start + 2] for start in range(0, 340, 34)]
    as_rdflib = [pair.to_rdflib() for pair in pairs]
    for length in (10, 100):
        ours = time_function(
            lambda n=length: [kgstore.make_series(p, "substitute", graph=p.names[0], length=n) for p in pairs]
        )
        plain = time_function(lambda n=length: [peers.run_algorithm_1(*pair, n) for pair in as_rdflib], 1)
        print_comparison(f"Ten substitute series of {length}", ours.wall, "Algorithm 1", plain.wall, 10)


def time_file_to_kernel(name, path, target, repeats):
    ours = run_python("-c", KERNEL, path, repeats=repeats)
    peer = run_python(Path(peers.__file__).resolve(), path, repeats=repeats)
    assert ours.exit_code == 0, ours.output
    if peer.exit_code:
        print(f"File to WL kernel, {name}: kgstore {ours.wall:.3g} s and {ours.megabytes:.0f} MB")
        print(f"  the peer failed after {peer.wall:.0f} s at {peer.megabytes:.0f} MB: {peer.output[-200:]}")
        return
    print(f"Kernel sums, {name}: kgstore {ours.output}, peer {peer.output}")
    print_comparison(f"File to WL kernel, {name}", ours.wall, "rdflib and GraKeL", peer.wall, target)
    print_comparison(
        "  peak memory", ours.megabytes, "rdflib and GraKeL", peer.megabytes, 2 if target > 3 else 1, "MB"
    )


def time_file_to_sketch(path):
    options = "--class", "Compound", "--technique", "schema-sketch", "--out", "vectors.npz"
    ours = run_python("-m", "kgstore", "embed", path, *options, repeats=3)
    assert ours.exit_code == 0, ours.output
    load = run_python("-c", LOAD, path, repeats=3)
    print_comparison(
        "File to schema-sketch vectors, 11,900 graphs", ours.wall, "pyoxigraph's load", load.wall, 0.5
    )
    print_comparison("  peak memory", ours.megabytes, "the limit", 4000, 1, "MB")


if __name__ == "__main__":
    time_prepared_inputs()
    time_series()
    time_file_to_kernel("MUTAG", get_data_path("mutag.nt.gz"), 3, repeats=5)
    if "--small" not in sys.argv:
        time_file_to_sketch(write_mutag_copies(35))
        time_file_to_kernel("11,900 graphs", write_mutag_copies(35), 5, repeats=1)
