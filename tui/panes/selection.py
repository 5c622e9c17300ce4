"""The Data tab's controls for a selection."""

from pathlib import Path
from typing import Any

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widgets import Checkbox, Input, Label

from kgstore._utils.formatting import format_count

from ..fields import SELECTION_FIELDS, Values, drop_empty
from ..widgets.checklist import TextCheckbox
from ..widgets.text import create_content
from .base import create_button, set_button_label

GRAPH_DEFINITIONS = ("root_class", "roots", "roots_query", "graph_query")
GRAPH_QUERY_OPTIONS = ("graph_query", "graphs", "exclude", "ontology", "entity_labels")
INLINE_OPTIONS = ("root_class", "depth", "incoming", "with_schema", "entity_labels")
CHECKBOXES = (
    ("incoming", "Incoming", "Also follow edges backwards"),
    ("with_schema", "Schema", "Also follow rdf:type into the schema"),
    ("entity_labels", "Types only", "Label individuals by their types, not their IRIs"),
)


class SelectionForm(Vertical):
    """Its values are the fields of a `kgstore.Selection`."""

    def __init__(self) -> None:
        super().__init__()
        self.root_class = Input(
            id="root_class", compact=True, tooltip="Separate several classes by a comma and a space"
        )
        self.depth = Input(id="depth", compact=True, tooltip="Hops from the root, or all")
        self._others: Values = {}

    def compose(self) -> ComposeResult:
        with Horizontal(classes="row"):
            yield Label("Class")
            yield self.root_class
        with Horizontal(classes="row"):
            yield Label("Depth")
            yield self.depth
            yield Label("Exclude")
            yield create_button("nothing", "exclude", id="exclude")
        with Horizontal(classes="row"):
            for name, label, tooltip in CHECKBOXES:
                yield TextCheckbox(label, id=name, tooltip=tooltip)
        with Horizontal(classes="row"):
            yield Label("More")
            yield create_button("query, roots, ontology…", "more", id="more")

    def on_mount(self) -> None:
        self.fill({})

    @property
    def values(self) -> Values:
        classes = [name.strip() for name in self.root_class.value.split(", ") if name.strip()]
        depth = self.depth.value.strip()
        checked = {box.id: box.value for box in self.query(Checkbox)}
        others = {
            name: value for name, value in self._others.items() if not (classes and name in GRAPH_DEFINITIONS)
        }
        inline_values = {
            "root_class": classes[0] if len(classes) == 1 else tuple(classes),
            "depth": int(depth) if depth.isdecimal() else depth.lower() or "nothing",
            "incoming": checked["incoming"],
            "with_schema": checked["with_schema"],
            "entity_labels": "type" if checked["entity_labels"] else "iri",
        }
        return drop_empty(others | inline_values)

    @property
    def defines_graphs(self) -> bool:
        return any(name in GRAPH_DEFINITIONS for name in self.values)

    def fill(self, values: Values) -> None:
        self._others = drop_empty(
            {name: value for name, value in values.items() if name not in INLINE_OPTIONS}
        )
        self.root_class.placeholder = create_content(f"none: {_describe_default_graphs(self._others)}").plain
        self.root_class.value = format_classes(values)
        self.depth.value = str(values.get("depth", 2))
        with self.prevent(Checkbox.Changed):
            for box in self.query(Checkbox):
                box.value = values.get(str(box.id)) in (True, "type")
        excluded = self._others.get("exclude", ())
        extra_labels = [field.label.lower() for field in SELECTION_FIELDS if field.name in self._others]
        set_button_label(
            self.query_one("#exclude"), format_count(len(excluded), "predicate") if excluded else "nothing"
        )
        set_button_label(
            self.query_one("#more"), ", ".join(extra_labels) or "query, roots, ontology…", max_length=34
        )

    def update_values(self, **changes: Any) -> None:
        """Apply `changes`. A new definition of the graphs replaces the previous one."""
        values = self.values
        if new := [name for name in GRAPH_DEFINITIONS if changes.get(name) not in (None, values.get(name))]:
            changes |= dict.fromkeys(set(GRAPH_DEFINITIONS) - {new[0]})
        values = drop_empty(values | changes)
        if "graph_query" in values:  # such graphs are not traversed
            values = {name: value for name, value in values.items() if name in GRAPH_QUERY_OPTIONS}
        self.fill(values)


def format_classes(values: Values) -> str:
    """Format the value of `root_class`, which is one class or several."""
    classes = values.get("root_class") or ()
    return classes if isinstance(classes, str) else ", ".join(classes)


def _describe_default_graphs(values: Values) -> str:
    """Describe what defines the graphs while no class is set."""
    if query := values.get("graph_query"):
        return f"the query {Path(query).name}"
    listed = values.get("roots") or values.get("roots_query")
    return f"the roots in {Path(listed).name}" if listed else "the named graphs"
