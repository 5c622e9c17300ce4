import pickle

import pytest

from kgstore._utils.options import render_message
from kgstore.errors import KgstoreWarning, UsageError, warn
from kgstore.messages import Function, Message, Option


@pytest.mark.parametrize(
    ("reference", "python", "cli"),
    [
        (Option("depth"), "`depth=`", "--depth"),
        (Option("time_limit", 600), "`time_limit=600`", "--time-limit 600"),
        (Option("jobs", 0), "`jobs=0`", "--jobs 0"),
        (Option("replace", True), "`replace=True`", "--replace"),
        (Option("regression", False), "`regression=False`", "--no-regression"),
        (Option("entity_labels", "type"), '`entity_labels="type"`', "--entity-labels type"),
        (Option("root_class"), "`root_class=`", "--class"),
        (Function("load"), "`kgstore.load()`", "`kgstore load`"),
    ],
)
def test_reference_spelling_per_interface(reference, python, cli):
    error = UsageError(t"Use {reference} for {1200:,} graphs.")
    assert str(error) == f"Use {python} for 1,200 graphs."
    assert render_message(error) == f"Use {cli} for 1,200 graphs."


def test_references_survive_composition_and_serialization():
    cause = UsageError(t"Lower {Option('depth', 1)}")
    message = "a.ttl: " + Message(" ").join([Message(t"{cause}."), "Or"]) + t" call {Function('load')}."
    copies = [pickle.loads(pickle.dumps(UsageError(message))), Message.from_json(message.to_json())]
    for copy in copies:
        assert render_message(copy) == "a.ttl: Lower --depth 1. Or call `kgstore load`."


def test_warning_keeps_references():
    with pytest.warns(KgstoreWarning) as caught:
        warn(t"Pass {Option('exact', True)}.")
    assert Message(caught[0].message).references == [Option("exact", True)]
    assert type(str(caught[0].message)) is str
