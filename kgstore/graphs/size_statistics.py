"""Summary statistics of the sizes and overlap of graphs."""

from kgstore._utils.arrays import Ints


def compute_size_statistics(sizes: Ints, shared_count: int) -> dict[str, float]:
    """Return the result of `GraphSet.stats`.

    sizes: the number of triples in each graph.
    shared_count: the number of common triples, summed over all ordered pairs of graphs.
    """
    pair_count = len(sizes) * (len(sizes) - 1)
    return {
        "graphs": len(sizes),
        "triples": int(sizes.sum()),
        "mean_triples": float(sizes.mean()),
        "min_triples": int(sizes.min()),
        "max_triples": int(sizes.max()),
        "mean_intersection": shared_count / pair_count if pair_count else 0.0,
    }
