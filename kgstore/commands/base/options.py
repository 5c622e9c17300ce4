"""Declares options as dataclass fields, from which the CLI derives flags and the terminal UI form fields."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from functools import cache
from types import NoneType
from typing import Any, Literal, Union, cast, get_args, get_origin

from kgstore.errors import UsageError
from kgstore.messages import Message, Option

type OptionKind = Literal[
    "value",
    "source",
    "input",
    "output",
    "directory",
    "pairs",
    "predicate",
    "graph",
    "experiment",
    "technique",
    "parameters",
]


@dataclass(frozen=True, kw_only=True)
class OptionSpec:
    """One option. `name`, `type` and `default` come from the dataclass field, the rest from `option`.

    name: the keyword of the Python API, from which the flag is derived.
    kind: what a string denotes. It selects the terminal UI's editor, and the paths that outputs are checked
        against: those of "source", "input", "experiment" and "pairs" (IRI=FILE).
    formats: for an output, the kind of file (see `file_kinds`) that each allowed suffix gets.
    default_text: describes what happens without the option.
    requires: the option has no effect unless one of these is given, so it is refused.
    conflicts: the option has no effect if one of these is given, so it is refused.
    panel: the section of `--help`.
    label: the name in a form; by default derived from `name`.
    initial: the first value in a form.
    choice_labels: a form's names for the values None, False and True of a `bool | None`.
    in_form: False for an option that only affects printing, or that the terminal UI sets elsewhere.
    question: for a technique, the verdict that gives the terminal UI's first choice.
    """

    name: str
    type: Any
    help: str
    default: Any = None
    is_argument: bool = False
    kind: OptionKind = "value"
    metavar: str | None = None
    formats: Mapping[str, str] | None = None
    default_text: str = ""
    minimum: int | None = None
    requires: tuple[str, ...] = ()
    conflicts: tuple[str, ...] = ()
    panel: str | None = None
    label: str = ""
    initial: Any = None
    choice_labels: tuple[str, str, str] = ("automatic", "no", "yes")
    in_form: bool = True
    question: Literal["similarity", "change"] = "similarity"

    @property
    def is_required(self) -> bool:
        return self.default is MISSING

    @property
    def is_repeatable(self) -> bool:
        return get_origin(self._non_null_type) is Sequence

    @property
    def item_type(self) -> Any:
        """The type of a single value, without `Sequence` or `| None`."""
        return get_args(self._non_null_type)[0] if self.is_repeatable else self._non_null_type

    @property
    def choices(self) -> dict[str, Any]:
        """The values by label, for a `Literal` or a `bool | None`."""
        if self.type == bool | None:
            return dict(zip(self.choice_labels, (None, False, True), strict=True))
        return {value: value for value in get_args(self.item_type)}

    @property
    def _non_null_type(self) -> Any:
        if get_origin(self.type) is not Union:
            return self.type
        return next(member for member in get_args(self.type) if member is not NoneType)

    def describe_default(self) -> str:
        """Return `default_text`, or else the default if it is a number or a string."""
        return self.default_text or (str(self.default) if type(self.default) in (int, float, str) else "")

    def list_values(self, value: Any) -> list[Any]:
        """Return `value` as a list, which is empty for None."""
        if value is None:
            return []
        return list(value) if self.is_repeatable else [value]


def option(help: str, *, default: Any = None, is_required: bool = False, **settings: Any) -> Any:
    """Declare a dataclass field as an option. `settings` are fields of `OptionSpec`."""
    if "formats" in settings:
        settings["kind"] = "output"
    return field(default=MISSING if is_required else default, metadata={"help": help, **settings})


def argument(metavar: str, help: str, **settings: Any) -> Any:
    """Declare a dataclass field as a positional argument, which is required unless it has a `default`."""
    return option(help, metavar=metavar, is_argument=True, is_required="default" not in settings, **settings)


@dataclass(kw_only=True)
class Options:
    """The base of a command's options. Construction validates them against their declarations."""

    def __post_init__(self) -> None:
        explicit = self.get_non_defaults()
        for name, value in explicit.items():
            _validate_option(get_option_specs(type(self))[name], value, explicit)

    def get_non_defaults(self, group: type[Options] | None = None) -> dict[str, Any]:
        """Return the non-default values of all options, or only of those that `group` declares."""
        specs = get_option_specs(type(self))
        names = get_option_specs(group) if group else specs
        return {name: getattr(self, name) for name in names if getattr(self, name) != specs[name].default}

    def get_values(self, *kinds: OptionKind) -> list[str]:
        """Return the values of all options of these `kinds`."""
        specs = [spec for spec in get_option_specs(type(self)).values() if spec.kind in kinds]
        return [value for spec in specs for value in spec.list_values(getattr(self, spec.name))]


def get_option_specs(options_type: type[Options]) -> dict[str, OptionSpec]:
    """Return the declarations of the fields of `options_type`, by name."""
    return _create_option_specs(cast(Hashable, options_type))


@cache
def _create_option_specs(options_type: type[Options]) -> dict[str, OptionSpec]:
    specs = {}
    for entry in fields(options_type):
        settings = {"label": entry.name.replace("_", " ").capitalize(), **entry.metadata}
        specs[entry.name] = OptionSpec(name=entry.name, type=entry.type, default=entry.default, **settings)
    return specs


def collect_pairs(option_name: str, pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Return the `pairs` of a KEY=VALUE option as a dict. Two values for one key are a usage error."""
    values: dict[str, str] = {}
    for key, value in pairs:
        if values.setdefault(key, value) != value:
            raise UsageError(t"{Option(option_name)} sets {key} to both {values[key]} and {value}.")
    return values


def _validate_option(spec: OptionSpec, value: Any, explicit: Mapping[str, Any]) -> None:
    reference = Option(spec.name)
    for item in spec.list_values(value):
        if spec.minimum is not None and item < spec.minimum:
            raise UsageError(t"{reference} must be >= {spec.minimum}; got {item}.")
    if spec.requires and not explicit.keys() & spec.requires:
        alternatives = Message(" or ").join(map(Option, spec.requires))
        raise UsageError(t"{reference} has no effect without {alternatives}.")
    for other_name in spec.conflicts:
        if other_name in explicit:
            raise UsageError(t"{reference} has no effect with {Option(other_name)}. Omit one of them.")
