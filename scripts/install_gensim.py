"""Build gensim's wheel from its source on PyPI, and install it for the running Python.

    python scripts/install_gensim.py [PIP_INSTALL_OPTION ...]

Requires a C++ compiler and the Python headers. Delete this script once gensim has a wheel for Python 3.14.
"""

import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

SOURCE_NAME = "gensim-4.4.0"
REQUIREMENT = "gensim==4.4.0 --hash=sha256:a3f5b626da5518e79a479140361c663089fe7998df8ba52d56e1ded71ac5bdf5"


def run_pip(*arguments: str | Path) -> None:
    if subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments]).returncode:
        sys.exit(f"Error: `pip {arguments[0]}` failed for gensim. The build requires a C++ compiler.")


def download_source(directory: Path) -> Path:
    """Unpack the source distribution into `directory`, and return its root."""
    requirements = directory / "requirements.txt"
    requirements.write_text(REQUIREMENT)
    run_pip("download", "--no-deps", "--no-binary", "gensim", "--dest", directory, "-r", requirements)
    with tarfile.open(directory / f"{SOURCE_NAME}.tar.gz") as archive:
        archive.extractall(directory)
    return directory / SOURCE_NAME


def delete_lines(path: Path, substring: str) -> None:
    lines = path.read_text(encoding="utf-8").splitlines(keepends=True)
    path.write_text("".join(line for line in lines if substring not in line), encoding="utf-8")


def patch_source(source: Path) -> None:
    """Delete the output of Cython 0.29, which does not compile on Python >= 3.14, to regenerate it."""
    for cython_file in source.rglob("*.pyx"):
        for suffix in (".c", ".cpp"):
            cython_file.with_suffix(suffix).unlink(missing_ok=True)
    # The source distribution lacks fastss.pyx. Only gensim's Levenshtein index imports that extension.
    delete_lines(source / "setup.py", "gensim.similarities.fastss")
    delete_lines(source / "gensim/similarities/__init__.py", "LevenshteinSimilarityIndex")


def main() -> None:
    print(f"Building {SOURCE_NAME} from source, which takes about two minutes.", file=sys.stderr)
    with tempfile.TemporaryDirectory() as directory:
        source = download_source(Path(directory))
        patch_source(source)
        run_pip("install", *sys.argv[1:], source)


if __name__ == "__main__":
    main()
