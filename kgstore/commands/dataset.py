"""`dataset`: downloads a public data set."""

import shlex
from dataclasses import dataclass

import kgstore

from .base import STORE, Context, Options, Result, argument, command, option


@dataclass(kw_only=True)
class DatasetOptions(Options):
    name: str = argument("NAME", "mutag, aifb or bgs; or demo, offline.")
    folder: str | None = option("Where to keep it.", kind="directory", default_text="your cache")


@command(STORE, order=240)
def run_dataset(options: DatasetOptions, context: Context) -> Result:
    """Download a public data set, and print the commands to run on it."""
    context.progress(f"Downloading {options.name}", 0, None)
    dataset = kgstore.dataset(options.name, folder=options.folder)
    selection = [str(dataset.graph), "--roots", str(dataset.labels)]
    commands = [
        shlex.join(["kgstore", "benchmark", *selection]),
        shlex.join(["kgstore", "evaluate", *selection, "--labels", str(dataset.labels), "--technique", "wl"]),
    ]
    return Result(
        notes=[f"{dataset.name} is in {dataset.graph.parent}."],
        document={key: str(value) for key, value in vars(dataset).items()} | {"commands": commands},
        text=lambda: "\n".join([*commands, ""]),
    )
