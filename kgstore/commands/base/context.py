"""Defines the context in which an interface runs a command: progress reporting and source loading."""

from dataclasses import dataclass
from typing import Any

import kgstore
from kgstore._utils.progress import ProgressCallback, ignore_progress

from .source_options import GraphOptions, ParseOptions


@dataclass
class Context:
    """Reports progress and reads sources. The terminal UI's subclass reuses what it has read already."""

    progress: ProgressCallback = ignore_progress

    def open_source(self, location: str, options: ParseOptions) -> kgstore.Source:
        self.progress("Reading", 0, None)
        return kgstore.open(location, progress=self.progress, **options.get_read_keywords())

    def get_source(self, options: GraphOptions) -> Any:
        """Return the source for an API function that validates its arguments before it opens a location."""
        return self.open_source(options.source, options) if options.get_read_keywords() else options.source

    def load_graphs(
        self, options: GraphOptions, embedder: kgstore.Embedder | None = None
    ) -> kgstore.GraphSet:
        """Load the selected graphs. A fitted `embedder` supplies the selection options of its fit."""
        from kgstore.embedding.inputs import split_for_model

        source = self.open_source(options.source, options)
        if embedder is None:
            return source.split(options.get_selection())
        return split_for_model(embedder, source, options.get_selection_keywords())


def read_whole_source(source: kgstore.Source, selection: kgstore.Selection) -> kgstore.GraphSet:
    """Read all triples of `source` as one graph."""
    from kgstore.sources.planner import read_as_one_graph
    from kgstore.sources.source import get_backend

    return read_as_one_graph(get_backend(source), selection)
