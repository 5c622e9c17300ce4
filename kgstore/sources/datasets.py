"""Downloads the data sets of the R-GCN paper, from the URL that torch-geometric's `Entities` uses.

The bundled demo is a data set too, so that a tutorial can start from files without a network.
"""

import os
import shutil
import tarfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from kgstore import __version__
from kgstore._utils.urls import redact_url
from kgstore.errors import KgstoreError, UsageError, format_suggestion
from kgstore.io.files import PathLike, get_resource_path, read_text
from kgstore.io.outputs import write_atomically, write_text

from .api import DEMO, DEMO_FILES
from .demo import demo_labels

URL = "https://data.dgl.ai/dataset"
NAMES = ("mutag", "aifb", "bgs", DEMO)
DEMO_TEST_ROWS = 15
MAX_MEMBER_BYTES = 2**30


@dataclass(frozen=True)
class Dataset:
    """The file paths of a data set.

    name: mutag, aifb, bgs or demo.
    graph: the KG, without the property that states the labels.
    labels: the table of all roots and their labels.
    train, test: that table's standard training and test rows.
    """

    name: str
    graph: Path
    labels: Path
    train: Path
    test: Path

    @property
    def files(self) -> tuple[Path, ...]:
        """The paths `graph`, `labels`, `train` and `test`."""
        return self.graph, self.labels, self.train, self.test


def dataset(name: str, *, folder: PathLike | None = None, timeout: float = 60.0) -> Dataset:
    """Download MUTAG, AIFB or BGS, unless it is cached. KGSTORE_DATASET_URL can name a mirror.

    name: mutag, aifb or bgs; or demo, for a copy of the bundled recipes that needs no network.
    folder: the cache directory; by default KGSTORE_CACHE, or else the user's cache directory.
    timeout: the HTTP timeout in seconds.
    """
    import pooch

    if (name := name.lower()) not in NAMES:
        raise UsageError(f"There is no data set {name}.{format_suggestion(name, NAMES)}")
    cache_directory = folder or os.environ.get("KGSTORE_CACHE") or pooch.os_cache("kgstore")
    directory = Path(cache_directory).expanduser() / name
    if name == DEMO:
        return _copy_demo(directory)
    files = (f"{name}_stripped.nt.gz", "completeDataset.tsv", "trainingSet.tsv", "testSet.tsv")
    paths = Dataset(name, *(directory / file for file in files))
    if all(file.exists() for file in paths.files):
        return paths
    url = f"{(os.environ.get('KGSTORE_DATASET_URL') or URL).rstrip('/')}/{name}.tgz"
    archive = directory / f"{name}.tgz"
    pooch.get_logger().setLevel("WARNING")  # level INFO logs the URL, including any password
    try:
        downloader = pooch.HTTPDownloader(timeout=timeout, headers={"User-Agent": f"kgstore/{__version__}"})
        pooch.retrieve(url, None, archive.name, directory, downloader=downloader)
    except (OSError, ValueError) as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = f"status {status}" if status else getattr(error, "strerror", None) or type(error).__name__
        raise KgstoreError(f"Cannot download {redact_url(url)} to {directory}: {cause}.") from None
    try:
        _extract_archive(archive, paths)
    except (tarfile.TarError, EOFError, OSError, zlib.error) as error:
        reason = str(error).splitlines()[0].rstrip(":")
        raise KgstoreError(f"{redact_url(url)} is not the archive of {name}: {reason}.") from error
    finally:
        archive.unlink()
    return paths


def _copy_demo(directory: Path) -> Dataset:
    """Write the demo files to `directory`. Existing files are preserved, since the user may edit them."""
    paths = Dataset(
        DEMO, *(directory / file for file in ("recipes.ttl", "labels.tsv", "train.tsv", "test.tsv"))
    )
    header, *rows = read_text(demo_labels()).splitlines(keepends=True)
    turtle = "\n".join(read_text(get_resource_path("ontologies", name)) for name in DEMO_FILES)
    contents = {
        paths.graph: turtle,
        paths.labels: header + "".join(rows),
        paths.train: header + "".join(rows[:-DEMO_TEST_ROWS]),
        paths.test: header + "".join(rows[-DEMO_TEST_ROWS:]),
    }
    for file, text in contents.items():
        if not file.exists():
            write_text(file, text)
    return paths


def _extract_archive(archive: Path, paths: Dataset) -> None:
    """Extract the expected members to `paths`. Member paths are ignored, which prevents path traversal."""
    with tarfile.open(archive) as tar:
        members = {PurePosixPath(member.name).name: member for member in tar if member.isfile()}
        for file in paths.files:
            member = members.get(file.name)
            if member is None or member.size > MAX_MEMBER_BYTES or not (content := tar.extractfile(member)):
                raise tarfile.TarError(f"it has no {file.name} of at most {MAX_MEMBER_BYTES >> 30} GB")
            with write_atomically(file) as temporary_path, temporary_path.open("wb") as output:
                shutil.copyfileobj(content, output)
