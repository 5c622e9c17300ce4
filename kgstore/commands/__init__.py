"""The commands of the CLI and the terminal UI, one module each. The package `base` has what they share.

Every module here is imported for `--help`, so it imports heavy libraries only inside functions.
"""

import pkgutil
from importlib import import_module

from .base.command_spec import CommandSpec


def find_commands() -> dict[str, CommandSpec]:
    """Return the command of each module of this package by name, in display order."""
    modules = [import_module(f".{info.name}", __name__) for info in pkgutil.iter_modules(__path__)]
    commands = [
        value for module in modules for value in vars(module).values() if isinstance(value, CommandSpec)
    ]
    return {command.name: command for command in sorted(commands, key=lambda command: command.order)}
