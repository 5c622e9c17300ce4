"""The tree of a source's classes and named graphs, whose branches are loaded lazily in pages."""

from dataclasses import dataclass
from typing import Literal

from rich.text import Text
from textual.widgets import Tree
from textual.widgets.tree import TreeNode

from kgstore._utils.formatting import escape_controls
from kgstore.rdf.term_formatter import LabelledTerm

from ..jobs.data import CatalogItem


@dataclass
class Entry:
    """`branch` is None for the two top entries. A "more" entry stands for its siblings from `start` on."""

    kind: Literal["class", "graph", "more"]
    branch: CatalogItem | None = None
    start: int = 0


class Catalog(Tree[Entry]):
    def __init__(self, id: str) -> None:
        super().__init__("", id=id)
        self.show_root = False
        self.auto_expand = False
        self.guide_depth = 2

    def start(self, named_graph_count: int) -> TreeNode[Entry]:
        """Reset the tree, and return the root node of the classes."""
        self.clear()
        classes = self.root.add(Text("Classes", "bold"), Entry("class"))
        graphs = Text.assemble(("Named graphs", "bold"), (f"  {named_graph_count:,}", "dim"))
        self.root.add(graphs, Entry("graph"), allow_expand=bool(named_graph_count))
        return classes

    def fill(self, node: TreeNode[Entry], start: int, page: list[CatalogItem], remaining_count: int) -> None:
        assert node.data
        for stale in list(node.children[start:]):
            stale.remove()
        for branch in page:
            node.add(_format_label(branch), Entry(node.data.kind, branch), allow_expand=branch.has_children)
        if remaining_count:
            node.add_leaf(
                Text(f"  … {remaining_count:,} more", "italic"), Entry("more", start=len(node.children))
            )

    def key_right(self) -> None:
        if self.cursor_node and self.cursor_node.allow_expand:
            self.cursor_node.expand()

    def key_left(self) -> None:
        if self.cursor_node and self.cursor_node.is_expanded:
            self.cursor_node.collapse()
        elif self.cursor_node and self.cursor_node.parent is not self.root:
            self.action_cursor_parent()


def _format_label(branch: CatalogItem) -> Text:
    """Put a class's prefix, or the name of a labelled term, last, so that a narrow panel shows the rest."""
    name = escape_controls(branch.name)
    indent = "" if branch.has_children else "  "
    if isinstance(branch.name, LabelledTerm):
        count = "" if branch.instances is None else f" {branch.instances:,}"
        short_name = escape_controls(branch.name.name)
        return Text.assemble(indent, branch.name.label, (count, "bold"), (f"  {short_name}", "dim"))
    if branch.instances is None:
        return Text(indent + name)
    local_start = max(name.rfind(separator, 0, -1) for separator in "#/:") + 1
    return Text.assemble(
        indent, name[local_start:], (f" {branch.instances:,}", "bold"), (f"  {name[:local_start]}", "dim")
    )
