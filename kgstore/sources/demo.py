"""Provides the graphs and labels of the bundled knowledge graph of recipes."""

from pathlib import Path

from kgstore.graphs.graphset import GraphSet
from kgstore.io.files import get_resource_path

from .api import DEMO, open

DEMO_CLASS = "Recipe"


def demo_graphs() -> GraphSet:
    """Return one graph for each of the 60 recipes of the bundled KG."""
    return open(DEMO).split(root_class=DEMO_CLASS)


def demo_labels() -> Path:
    """Return the path of a table that labels each recipe as a soup, a salad or a cake."""
    return get_resource_path("ontologies", "labels.tsv")
