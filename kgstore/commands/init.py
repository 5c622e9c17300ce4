"""`init`: writes an example experiment file."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from kgstore.errors import KgstoreError
from kgstore.io.files import get_resource_path, read_text
from kgstore.io.outputs import write_text

from .base import CHOOSE, Context, Options, Result, argument, command


@dataclass(kw_only=True)
class InitOptions(Options):
    file: str = argument("FILE", "The file to write.", default="experiment.toml", kind="output")


@command(CHOOSE, order=60, has_json=False)
def run_init(options: InitOptions, context: Context) -> Result:
    """Write an example experiment file, with comments, that is ready to run."""
    if Path(options.file).expanduser().exists():
        raise KgstoreError(f"{options.file} exists already. Give another name.")
    write_text(options.file, read_text(get_resource_path("bench", "example.toml")))
    return Result(notes=[f"Wrote {options.file}."], next_command=shlex.join(["kgstore", "run", options.file]))
