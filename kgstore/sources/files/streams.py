"""Reads the bytes of a file or zip member, with decompression and size limits."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from compression import zstd
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import IO, Any

from kgstore.errors import KgstoreError

MAX_BYTES = 8 * 2**30
MAX_COMPRESSION_RATIO = 500
_BLOCK_BYTES = 2**20
# zipfile raises RuntimeError for a password, and for a compression method that it lacks.
_READ_ERRORS = (
    OSError,
    EOFError,
    RuntimeError,
    lzma.LZMAError,
    zlib.error,
    zipfile.BadZipFile,
    zstd.ZstdError,
)


class BlockReader(io.RawIOBase):
    """A file object over an iterable of byte blocks."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._blocks = filter(None, blocks)
        self._current = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if count := self._current.readinto(buffer):
            return count
        self._current = io.BytesIO(next(self._blocks, b""))
        return self._current.readinto(buffer)


COMPRESSIONS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda file: zstd.open(file, options={zstd.DecompressionParameter.window_log_max: 31}),  # --long
}


@dataclass(frozen=True)
class InputFile:
    """A file on disk, or the `member` of a zip `archive` at `path`.

    `relative_path` is its path in the directory or archive that the user passed; None for a single file.
    """

    path: Path
    relative_path: str | None = None
    member: zipfile.ZipInfo | None = field(default=None, compare=False)
    archive: zipfile.ZipFile | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return f"{self.path}/{self.member.filename}" if self.member else str(self.path)

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def name(self) -> str:
        return PurePath(str(self)).name

    def iter_blocks(self, limit: int | None = None) -> Iterator[bytes]:
        """Yield the content without a UTF-8 BOM, in blocks of whole lines unless a line is too long."""
        with self._open_content() as content:
            size = 0
            while block := content.read(_BLOCK_BYTES) + content.readline(16 * _BLOCK_BYTES):
                is_first = not size
                size += len(block)
                self._check_size(size, limit or MAX_BYTES)
                yield block.removeprefix(codecs.BOM_UTF8) if is_first else block

    def read_head(self) -> bytes:
        """Return the first 64 KiB of the content, for format detection."""
        with self._open_content() as content:
            return content.read(2**16).removeprefix(codecs.BOM_UTF8)

    @contextmanager
    def _open_content(self) -> Iterator[IO[bytes]]:
        decompress = COMPRESSIONS.get(PurePath(self.name).suffix.lower(), lambda file: file)
        with translate_read_errors(str(self)):
            raw = self.archive.open(self.member) if self.archive and self.member else self.path.open("rb")
            with raw, decompress(raw) as content:
                yield content

    def _check_size(self, size: int, limit: int) -> None:
        stored_size = self.member.compress_size if self.member else self.path.stat().st_size
        if max(size, stored_size) > limit:
            raise KgstoreError(
                f"{self} exceeds the size limit of {limit / 2**30:g} GB for its format. Load it into a store "
                "with `oxigraph load`, and open the store."
            )
        if stored_size and size > max(MAX_COMPRESSION_RATIO * stored_size, 64 * _BLOCK_BYTES):
            raise KgstoreError(
                f"{self} exceeds the compression ratio limit of {MAX_COMPRESSION_RATIO}. "
                "If you trust it, decompress it first."
            )


@contextmanager
def translate_read_errors(name: str) -> Iterator[None]:
    """Translate an I/O or decompression error into a `KgstoreError` about the file `name`."""
    try:
        yield
    except (*_READ_ERRORS, UnicodeDecodeError) as error:
        reason = getattr(error, "strerror", None) or re.sub(r"<ZipInfo.*> ", "", str(error))
        raise KgstoreError(f"Cannot read {name}: {reason}.") from error


def create_syntax_error(reason: str, line: int | None = None) -> SyntaxError:
    """Create a `SyntaxError` with the same fields as those of Oxigraph's parsers."""
    return SyntaxError(reason, (None, line, None, None))
