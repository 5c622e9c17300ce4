"""Declares a command, and executes it with its outputs checked."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from kgstore.io.output_formats import resolve_output_format
from kgstore.io.outputs import check_outputs

from .context import Context
from .options import Options, OptionSpec, get_option_specs
from .result import Result

CHOOSE = "Choose a technique"
USE = "Use a technique"
STORE = "Keep data in a store"
INSPECT = "Look at data"


@dataclass(frozen=True)
class CommandSpec:
    """A command, named after the module of its function, whose docstring is its help.

    panel: the section of `kgstore --help`.
    title: the entry in the terminal UI's Use tab, which omits a command without one.
    order: its position in both lists.
    has_json: whether the CLI offers `--json`.
    """

    function: Callable[[Any, Context], Result]
    panel: str
    title: str = ""
    order: int = 1000
    has_json: bool = True

    @property
    def name(self) -> str:
        return self.function.__module__.rpartition(".")[2]

    @property
    def help(self) -> str:
        return inspect.getdoc(self.function) or ""

    @property
    def options_type(self) -> type[Options]:
        return self.function.__annotations__["options"]

    @property
    def option_specs(self) -> dict[str, OptionSpec]:
        return get_option_specs(self.options_type)

    def check_outputs(self, options: Options, other_inputs: Iterable[str] = ()) -> None:
        """Refuse outputs of an unknown format, or that would replace an input or another kind of file."""
        outputs = [
            resolve_output_format(path, spec.formats) if spec.formats else path
            for spec in self.option_specs.values()
            if spec.kind == "output"
            for path in spec.list_values(getattr(options, spec.name))
        ]
        inputs = [*options.get_values("source", "input", "experiment"), *other_inputs]
        inputs += [pair.rpartition("=")[2] for pair in options.get_values("pairs")]
        check_outputs(outputs, inputs)

    def execute(self, options: Options, context: Context) -> Result:
        """Check the outputs before any work, call the function, and add a note on the files written."""
        self.check_outputs(options)
        result = self.function(options, context)
        specs = [spec for spec in self.option_specs.values() if spec.formats]
        paths = [path for spec in specs for path in spec.list_values(getattr(options, spec.name))]
        return replace(result, notes=[*result.notes, f"Wrote {', '.join(paths)}."]) if paths else result


def command(panel: str, **settings: Any) -> Callable[[Callable[[Any, Context], Result]], CommandSpec]:
    """Declare `function(options, context)` as a command. `settings` are fields of `CommandSpec`."""
    return lambda function: CommandSpec(function, panel, **settings)
