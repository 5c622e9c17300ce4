"""`tui`: starts the terminal UI. It is not in `kgstore.commands`, which the terminal UI imports."""

import sys
from dataclasses import dataclass

from kgstore.commands.base.command_spec import CHOOSE, command
from kgstore.commands.base.context import Context
from kgstore.commands.base.display_options import DisplayOptions
from kgstore.commands.base.options import argument
from kgstore.commands.base.result import Result
from kgstore.commands.base.runs import jobs_option
from kgstore.commands.base.source_options import SOURCE_HELP, GraphOptions
from kgstore.errors import UsageError
from kgstore.messages import Option


@dataclass(kw_only=True)
class TuiOptions(DisplayOptions, GraphOptions):
    source: str = argument("SOURCE", f"{SOURCE_HELP} Without one, the UI asks.", default="", kind="source")
    jobs: int | None = jobs_option()

    def __post_init__(self) -> None:
        if not self.source and (names := [*self.get_read_keywords(), *self.get_non_defaults(DisplayOptions)]):
            raise UsageError(t"{Option(names[0])} has no effect without a SOURCE.")
        super().__post_init__()


@command(CHOOSE, order=20, has_json=False)
def run_tui(options: TuiOptions, context: Context) -> Result:
    """Browse, query, benchmark and explore in a terminal UI."""
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        raise UsageError("kgstore tui needs a terminal. In a script, use kgstore benchmark.")
    from kgstore.tui.app import KgstoreApp
    from kgstore.tui.jobs.data import SourceAddress

    address = (
        SourceAddress(options.source, options.get_read_keywords(), options.language)
        if options.source
        else None
    )
    app = KgstoreApp(address, options.get_selection_keywords(), options.jobs)
    app.run()
    return Result(exit_code=app.return_code or 0)
