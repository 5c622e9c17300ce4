"""Assigns base IRIs to a store's files, so that relative IRIs are neither merged nor duplicated."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import quote

import numpy as np
import polars as pl

from kgstore._utils.hashing import combine_hashes, hash_each, hash_text

from .quads import Quads
from .streams import InputFile

# Fixed, so that relative IRIs do not change when a file moves.
DEFAULT_BASE = "https://kgstore.invalid/"
PROVISIONAL_ROOT = "https://provisional.kgstore.invalid/"

type LoadedBases = dict[tuple[str, str], str]
"""Maps the root and path of each loaded file with relative IRIs to the digest of its triples."""


@dataclass(frozen=True)
class Base:
    """A base IRI, `root + path`, as on a web server. No relative IRI resolves outside `root`.

    redirects: maps the IRI of each file below `root` that was assigned a different base to that base.
    """

    root: str
    path: str
    redirects: Mapping[str, str] = field(default_factory=dict)

    def rebase_terms(self, terms: pl.Expr) -> pl.Expr:
        """Replace `PROVISIONAL_ROOT` in `terms` by `root`, and apply `redirects`."""
        terms = terms.str.replace_all(PROVISIONAL_ROOT, self.root, literal=True)
        if not self.redirects:
            return terms
        replacements = {
            f"<{old}{delimiter}": f"<{new}{delimiter}"
            for old, new in self.redirects.items()
            for delimiter in "#>"
        }
        return terms.str.replace_many(replacements)


def quote_relative_path(file: InputFile) -> str:
    """Return the percent-encoded `relative_path` of `file`, or an empty string for a standalone file."""
    return quote(file.relative_path or "", errors="surrogateescape")


def compute_content_digest(tables: Iterable[pl.DataFrame]) -> str | None:
    """Hash triples parsed with the base `PROVISIONAL_ROOT`. Return None if they have no relative IRIs."""
    parts = list(tables)
    if not parts:
        return None
    quads = Quads.encode(parts)
    if not quads.terms.text.str.contains(PROVISIONAL_ROOT, literal=True).any():
        return None
    hashes = hash_each(quads.terms.text.str.replace_all(r"(^| )_:\w+", "_:"))  # labels are random
    rows = quads.ids.unique().with_columns(pl.col("g").fill_null(pl.col("p")))
    row_hashes = combine_hashes(*(hashes[column.to_numpy()] for column in rows))
    return f"{row_hashes.sum(dtype=np.uint64):016x}"


def choose_bases(locations: Sequence[Mapping[InputFile, str]], loaded: LoadedBases) -> dict[InputFile, Base]:
    """Assign a base to each file, and add it to `loaded`. Previously loaded triples retain their base.

    locations: for each file or directory, the digest of each of its files that has relative IRIs.
    """
    keys_by_digest = defaultdict(list)
    for key, digest in loaded.items():
        keys_by_digest[digest].append(key)
    bases = {}
    for digests in filter(None, locations):
        root = _choose_root(digests, loaded, keys_by_digest)
        keys = {}
        for file, digest in digests.items():
            key = (root, quote_relative_path(file))
            is_loaded = loaded.get(key) == digest
            if not is_loaded and (previous_key := _find_previous_key(keys_by_digest[digest], root, file)):
                key = previous_key
            elif loaded.get(key, digest) != digest:  # a different file has this key
                key = (f"{DEFAULT_BASE}{digest}/", "")
            keys[file] = key
        redirects = {root + quote_relative_path(file): "".join(key) for file, key in keys.items()}
        redirects = {old: new for old, new in redirects.items() if old != new and old != root}
        for file, key in keys.items():
            bases[file] = Base(*key, redirects if key[0] == root else {})
            loaded[key] = digests[file]
            keys_by_digest[digests[file]].append(key)
    return bases


def _choose_root(
    digests: Mapping[InputFile, str], loaded: LoadedBases, keys_by_digest: Mapping[str, list[tuple[str, str]]]
) -> str:
    """Return a directory's previous root, if any. The first directory gets `DEFAULT_BASE`, as in `open`."""
    digest_by_path = {quote_relative_path(file): digest for file, digest in digests.items()}
    if "" in digest_by_path:
        return f"{DEFAULT_BASE}{digest_by_path['']}/"
    for path, digest in digest_by_path.items():
        for root, previous_path in keys_by_digest.get(digest, ()):
            if previous_path == path:
                return root
    if all(root != DEFAULT_BASE for root, _ in loaded):
        return DEFAULT_BASE
    return f"{DEFAULT_BASE}{hash_text(*digest_by_path, *digest_by_path.values()):016x}/"


def _find_previous_key(keys: Sequence[tuple[str, str]], root: str, file: InputFile) -> tuple[str, str] | None:
    """Return the key under which equal triples were loaded. A copy in the same directory does not match."""
    return next((key for key in keys if key[0] != root or not file.relative_path), None)
