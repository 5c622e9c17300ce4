"""Recognise measurements: numbers that predict the class by their magnitude, with overlap between classes."""

import numpy as np
import polars as pl

from kgstore._utils.arrays import Bools, Ints
from kgstore._utils.hashing import combine_hashes
from kgstore.graphs.graphset import GraphSet
from kgstore.rdf.literals import parse_literal_values
from kgstore.supervised.attributes import hash_subject_keys

MAX_CODES_PER_CLASS = 2  # an attribute with at most this many distinct numbers per class may be a code
MAX_VALUES_PER_GRAPH = 1.1  # the mean; with more, the label may be one of the values
# The fraction of consecutive values whose most frequent classes differ, apart from the class boundaries.
# It is 0.5 for two classes and arbitrary codes.
MAX_CLASS_CHANGE_RATE = 0.25


def flag_measurements(graphs: GraphSet, classes: Ints) -> Bools:
    """Flag the triples of each attribute that is a measurement, and therefore a valid feature.

    An attribute is a predicate, together with the key of a key-value node.

    classes: the class index of each graph.
    """
    numbers = parse_literal_values(graphs.terms.text).value[graphs.o]
    is_number = np.isfinite(numbers)
    attributes = combine_hashes(hash_subject_keys(graphs, is_number), graphs.p)
    rows = pl.DataFrame(
        {"attribute": attributes, "graph": graphs.graph, "class": classes[graphs.graph], "number": numbers}
    ).filter(is_number)
    rows = rows.unique().filter(
        pl.len().over("attribute") <= MAX_VALUES_PER_GRAPH * pl.col("graph").n_unique().over("attribute")
    )
    by_number = rows.group_by("attribute", "number").agg(
        majority=pl.col("class").mode().min(), is_overlap=pl.col("class").n_unique() > 1
    )
    class_count = int(classes.max()) + 1
    change_count = (pl.col("majority").sort_by("number").diff() != 0).sum()
    measurements = by_number.group_by("attribute").agg(
        is_measurement=pl.col("is_overlap").any()
        & (pl.len() > MAX_CODES_PER_CLASS * class_count)
        & (change_count <= class_count + MAX_CLASS_CHANGE_RATE * pl.len())
    )
    return is_number & np.isin(attributes, measurements.filter("is_measurement")["attribute"].to_numpy())
