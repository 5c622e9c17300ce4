"""64-bit hash functions that are stable across processes. Saved models depend on their values."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

Hashes = NDArray[np.uint64]


def hash_text(*parts: object) -> int:
    return xxh3_64_intdigest("\x1f".join(map(str, parts)).encode())


def hash_each(texts: Iterable[str]) -> Hashes:
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, texts)), np.uint64)


def mix_hash(values: Hashes) -> Hashes:
    """Apply the SplitMix64 finaliser. It is bijective, and a sum of its outputs is a multiset hash."""
    mixed = values + np.uint64(0x9E3779B97F4A7C15)
    mixed ^= mixed >> np.uint64(30)
    mixed *= np.uint64(0xBF58476D1CE4E5B9)
    mixed ^= mixed >> np.uint64(27)
    mixed *= np.uint64(0x94D049BB133111EB)
    mixed ^= mixed >> np.uint64(31)
    return mixed


def combine_hashes(first: Hashes, *others: NDArray[np.integer | np.bool] | int) -> Hashes:
    """Combine the columns `first` and `others` into one hash per row. Column order matters."""
    for other in others:
        first = mix_hash(first * np.uint64(0xD6E8FEB86659FD93) + np.asarray(other, np.uint64))
    return first


def hash_multisets(values: Hashes, group: NDArray[np.integer], group_count: int) -> Hashes:
    """Return an order-independent hash of the `values` of each group; 0 for an empty group."""
    sums = np.zeros(group_count, np.uint64)
    np.add.at(sums, group, mix_hash(values))
    return sums
