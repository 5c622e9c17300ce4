"""Messages that reference parameters and functions as data, so that each interface renders its own names."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from string.templatelib import Template, convert
from typing import Any, Self, SupportsIndex


@dataclass(frozen=True)
class Option:
    """A reference to the keyword parameter `name`, optionally with a suggested or offending `value`."""

    name: str
    value: str | int | float | None = None

    def __str__(self) -> str:
        if isinstance(self.value, str):
            return f'`{self.name}="{self.value}"`'
        return f"`{self.name}={'' if self.value is None else self.value}`"


@dataclass(frozen=True)
class Function:
    """A reference to the public function `kgstore.<function_name>`."""

    function_name: str

    def __str__(self) -> str:
        return f"`kgstore.{self.function_name}()`"


type Reference = Option | Function
type MessagePart = str | Reference


class Message(str):
    """A string in Python's spelling that keeps its references in `parts`.

    Build one from a template string: `Message(t"Pass {Option('depth', 2)}.")`. References survive `+`,
    `Message.join`, `str(error)`, pickling and interpolation into another template, but not an f-string.
    """

    parts: tuple[MessagePart, ...]

    def __new__(cls, *values: object) -> Self:
        parts = tuple(part for value in values for part in _iter_parts(value))
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = parts
        return message

    def __str__(self) -> Self:
        return self

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return type(self), self.parts

    def __add__(self, other: str | Template) -> Message:
        return Message(self, other)

    def __radd__(self, other: str) -> Message:
        return Message(other, self)

    def join(self, values: Iterable[object]) -> Message:
        return Message(*[item for value in values for item in (self, value)][1:])

    @property
    def references(self) -> list[Reference]:
        return [part for part in self.parts if not isinstance(part, str)]

    def render(self, format_reference: Callable[[Reference], str]) -> str:
        """Return plain text in which `format_reference` has spelled each reference."""
        return "".join(part if isinstance(part, str) else format_reference(part) for part in self.parts)

    def map_text(self, transform: Callable[[str], str]) -> Message:
        """Apply `transform` to the text between the references."""
        return Message(*(transform(part) if isinstance(part, str) else part for part in self.parts))

    def to_json(self) -> list[Any]:
        return [part if isinstance(part, str) else asdict(part) for part in self.parts]

    @classmethod
    def from_json(cls, parts: list[Any]) -> Self:
        return cls(*map(_parse_part, parts))


def _parse_part(part: Any) -> MessagePart:
    if isinstance(part, str):
        return part
    return Function(**part) if "function_name" in part else Option(**part)


def _iter_parts(value: object) -> Iterator[MessagePart]:
    if isinstance(value, Option | Function):
        yield value
    elif isinstance(value, Template):
        for item in value:
            if isinstance(item, str):
                yield item
            elif item.conversion or item.format_spec:
                yield format(convert(item.value, item.conversion), item.format_spec)
            else:
                yield from _iter_parts(item.value)
    elif isinstance(value, Warning) and value.args and isinstance(value.args[0], Message):
        yield from value.args[0].parts
    elif isinstance(text := str(value), Message):
        yield from text.parts
    else:
        yield text
