"""Writes docs/api.md from the docstrings of the public names: `python docs/api.py`."""

import inspect
import re
from functools import cached_property
from pathlib import Path

import kgstore

PAGE = Path(__file__).resolve().with_name("api.md")
INTRODUCTION = """# Python API

Every name here is an attribute of `kgstore`. Tables are Polars data frames, and a path is text or a `Path`.
The [tutorial](tutorial.md#the-same-in-python) shows the main ones at work.
`python docs/api.py` writes this page from the docstrings.
"""
SECTIONS = {
    "Sources": ("sources", "store"),
    "Graphs": ("graphs", "schema", "rdf", "io"),
    "Embedders": ("embedders",),
    "Answers": ("analysis", "retrieval", "supervised", "embedding"),
    "Benchmarks": ("bench",),
    "Series and scripts": ("perturbations",),
    "Reports": ("report",),
    "Errors": ("errors",),
}
# These classes have further members, which serve kgstore's other packages.
MEMBERS = {
    "Embedder": "fit transform fit_transform vectors distances unseen features has_vectors is_fitted "
    "fit_report get_params set_params set_output get_feature_names_out",
    "GraphSet": "from_rdflib from_pyg from_frame concat sizes graph index short triples quads to_rdflib "
    "to_pyg graph_labels with_entity_labels stats fingerprint",
    "Hierarchy": "from_triples to_triples classes properties canonical equivalents parents children "
    "ancestors descendants distances",
    "Labels": "get_preferred get_label lookup find_iris",
    "Run": "scores trial_scores trials planned settings techniques experiments training series",
    "Score": "quality",
    "ScriptRunner": "check series",
    "Selection": "excluding",
    "Settings": "read changed load_graphs to_toml command",
    "Source": "split batches query hierarchy prefixes graph_names class_counts predicate_counts "
    "read_labels triples_in_no_graph match named_graphs quads",
    "Table": "to_frame to_markdown to_latex legend",
}
FIELD = re.compile(r"(\*{0,2}\w+(?:, \w+)*): (.*)")


def render_page() -> str:
    blocks = []
    contents = ["| section | names |", "| --- | --- |"]
    names = sorted((name for name in kgstore.__all__ if not name.startswith("_")), key=_get_sort_key)
    for title, packages in SECTIONS.items():
        section_names = [
            name for name in names if getattr(kgstore, name).__module__.split(".")[1] in packages
        ]
        link = f"[{title}](#{title.lower().replace(' ', '-')})"
        contents.append(f"| {link} | {', '.join(f'`{name}`' for name in section_names)} |")
        blocks += [f"## {title}", *map(_format_entry, section_names)]
    return "\n\n".join([INTRODUCTION.rstrip(), "\n".join(contents), *blocks]) + "\n"


def _get_sort_key(name: str) -> tuple[bool, str]:
    return name[0].isupper(), name


def _format_entry(name: str) -> str:
    value = getattr(kgstore, name)
    if not inspect.isclass(value):
        return f"### `{name}`\n\n`{name}{_format_signature(value)}`\n\n{_format_docstring(value.__doc__)}"
    members = "\n".join(f"- {_format_member(value, member)}" for member in _list_member_names(value))
    return "\n\n".join(
        [f"### `{name}`", _format_docstring(value.__doc__), *(["Members:", members] if members else [])]
    )


def _list_member_names(owner: type) -> list[str]:
    if owner.__name__ in MEMBERS:
        return MEMBERS[owner.__name__].split()
    return [
        name
        for name, attribute in vars(owner).items()
        if not name.startswith("_")
        and (_is_property(attribute) or inspect.isroutine(attribute))
        and attribute.__doc__
    ]


def _format_member(owner: type, name: str) -> str:
    attribute = inspect.getattr_static(owner, name)
    assert attribute.__doc__, f"{owner.__name__}.{name} needs a docstring."
    heading = name if _is_property(attribute) else name + _format_signature(getattr(owner, name))
    prefix = owner.__name__ if isinstance(attribute, classmethod | staticmethod) else ""
    text = _format_docstring(attribute.__doc__).replace("\n\n", "\n").replace("\n", "\n  ")
    return f"**`{prefix}.{heading}`** {text}"


def _is_property(attribute: object) -> bool:
    return isinstance(attribute, property | cached_property)


def _format_signature(function: object) -> str:
    """Omit the annotations, whose text depends on the versions of Python and the libraries."""
    parameters = inspect.signature(function).parameters.values()
    unannotated = [
        parameter.replace(annotation=parameter.empty) for parameter in parameters if parameter.name != "self"
    ]
    return re.sub(r"<function (\w+) at \w+>", r"\1", str(inspect.Signature(unannotated)))


def _format_docstring(docstring: str) -> str:
    """Convert `docstring` to Markdown. After the first paragraph, `name: meaning` lines become a list."""
    first, *others = inspect.cleandoc(docstring).split("\n\n")
    paragraphs = [_escape_markdown(" ".join(first.split()))]
    for paragraph in others:
        lines = re.sub(r"\n +", " ", paragraph).splitlines()
        paragraphs.append("\n".join(map(_format_line, lines)))
    return "\n\n".join(paragraphs)


def _format_line(line: str) -> str:
    if field := FIELD.fullmatch(line):
        return f"- {', '.join(f'`{name}`' for name in field[1].split(', '))}: {_escape_markdown(field[2])}"
    return _escape_markdown(line)


def _escape_markdown(text: str) -> str:
    return re.sub(r"`[^`]*`|([<*])", lambda match: f"\\{match[1]}" if match[1] else match[0], text)


if __name__ == "__main__":
    PAGE.write_text(render_page(), encoding="utf-8")
