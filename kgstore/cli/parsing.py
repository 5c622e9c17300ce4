"""Adapts Typer's commands: no repeated option loses a value, and `--help` is plain text in sections."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperGroup

from kgstore.errors import UsageError

_MAX_TERM_WIDTH = 26


class StrictCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse a repeated single-valued option, of which Typer would keep only the last value."""
        _, _, occurrences = self.make_parser(ctx).parse_args(list(args))
        for parameter, count in Counter(occurrences).items():
            is_switch = getattr(parameter, "is_flag", False) and not parameter.secondary_opts
            if count > 1 and not parameter.multiple and not is_switch:
                raise UsageError(f"{_format_flags(parameter)} takes one value, but was given {count} times.")
        return super().parse_args(ctx, args)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = (parameter for parameter in self.params if isinstance(parameter, TyperArgument))
        return [
            *(str(entry.metavar) if entry.required else f"[{entry.metavar}]" for entry in arguments),
            "[OPTIONS]",
        ]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        entries = sorted(
            map(_describe_parameter, self.get_params(ctx)), key=lambda entry: entry[0] != "Options"
        )
        _write_sections(formatter, sorted(entries, key=lambda entry: entry[0] != "Arguments"))


class PanelGroup(TyperGroup):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        commands: Any = self.commands
        entries = [
            (entry.rich_help_panel, name, entry.help.partition("\n\n")[0]) for name, entry in commands.items()
        ]
        _write_sections(formatter, [*entries, *map(_describe_parameter, self.get_params(ctx))])


def _format_flags(parameter: Any) -> str:
    return " / ".join([*parameter.opts, *parameter.secondary_opts])


def _describe_parameter(parameter: Any) -> tuple[str, str, str]:
    """Return the help section, the term and the description of `parameter`."""
    if isinstance(parameter, TyperArgument):
        return "Arguments", str(parameter.metavar), str(parameter.help)
    term = f"{_format_flags(parameter)} {parameter.metavar or ''}".strip()
    return parameter.rich_help_panel or "Options", term, parameter.help + " Required." * parameter.required


def _write_sections(formatter: Any, entries: Iterable[tuple[str, str, str]]) -> None:
    sections: dict[str, list[tuple[str, str]]] = {}
    for section, term, description in entries:
        sections.setdefault(section, []).append((term, description))
    for section, rows in sections.items():
        with formatter.section(section):
            formatter.write_dl(rows, col_max=_MAX_TERM_WIDTH)
