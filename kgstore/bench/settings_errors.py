"""Convert pydantic's validation errors to messages that name the keys of an experiment file."""

from collections.abc import Collection
from dataclasses import fields

from pydantic import ValidationError

from kgstore.errors import format_suggestion
from kgstore.graphs.selection import Selection
from kgstore.messages import Message, Option


def format_validation_error(
    error: ValidationError, top_level_keys: Collection[str], script_keys: Collection[str]
) -> str:
    details = error.errors()
    # For a table among the experiments, "should be a string" is only the other branch of the union.
    for detail in details:
        if detail["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            table = str(detail["loc"][0]) if len(detail["loc"]) > 1 else ""
            return _format_unknown_key(str(detail["loc"][-1]), table, top_level_keys, script_keys)
    detail = details[-1]
    keys = [
        part for part in detail["loc"] if isinstance(part, str) and part.islower() and part.isidentifier()
    ]
    name = Option(keys[0]) if len(keys) == 1 and keys != ["selection"] else ".".join(keys)
    cause = detail.get("ctx", {}).get("error", detail["msg"])
    if detail["msg"].startswith("Input should "):
        problem = Message(" must ", detail["msg"].removeprefix("Input should "))
    else:
        problem = Message(": ", cause)
    if problem.endswith("."):  # a full sentence, which has the value
        return Message(name, problem)
    if isinstance(detail["input"], dict) or keys == ["source"]:  # a source may hold a secret
        return Message(name, problem, ".")
    return Message(name, problem, f"; got {detail['input']!r}.")


def _format_unknown_key(
    key: str, table: str, top_level_keys: Collection[str], script_keys: Collection[str]
) -> str:
    table_keys = {
        "selection": ["class", *(field.name for field in fields(Selection))],
        "experiments": script_keys,
    }
    if table == "selection" and key in top_level_keys:
        return f"The key {key} belongs above [selection]."
    if not table and key in table_keys["selection"]:
        return f"The key {key} belongs under [selection]."
    return f"Unknown key {key}.{format_suggestion(key, table_keys.get(table) or top_level_keys)}"
