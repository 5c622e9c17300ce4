"""Reads every compound of a store in batches and discards them: the reference for `stream_speed.py`."""

import sys

import kgstore
from kgstore.embedding.batch_reader import BatchReader
from kgstore.embedding.execution import ExecutionOptions
from kgstore.sources.planner import create_plan
from kgstore.sources.source import get_backend


def read_all_batches(store_path):
    backend = get_backend(kgstore.open(store_path))
    plan = create_plan(backend, kgstore.Selection(root_class="Compound"))
    options = ExecutionOptions()

    def read_span(span):
        graphs = plan.read(plan.terms[span.start : span.stop])
        return graphs, len(graphs.s)

    list(BatchReader(backend, len(plan.terms), read_span, options).map(len, options.thread_count))


if __name__ == "__main__":
    read_all_batches(sys.argv[1])
