"""An interrupted pull resumes, and ends with the server's current data."""

import pytest
from sources.samples import assert_same_graphs
from support import create_store

import kgstore
from kgstore.sources.endpoint import batch_fetch, client
from kgstore.sources.source import get_backend

pytestmark = pytest.mark.xdist_group("servers")


def build_trig(value):
    statements = ':p 1, "text", "wort"@de, :other, [ :q 2 ]'
    return f":g {{ :r0 a :Thing ; {statements} . :r1 a :Thing ; :p {value} . :r2 a :Thing ; :p 3 . }}"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("1", "2"),
        ("1", "1, 2"),
        ('"a"@en', '"a"@de'),
        ('"1"', "1"),
        (":x", '"http://example.org/x"'),
        ("0.3e0", "0.30000000000000004e0"),
        ("[ :q 1 ]", "[ :q 2 ]"),
        ("1 ; :q 2", "2 ; :q 1"),
    ],
)
def test_resumed_pull_refetches_changed_value(server, tmp_path, monkeypatch, old, new):
    monkeypatch.setattr(batch_fetch, "BATCH_SIZE", 1)
    send_query = client.Client.send_query

    def interrupt_at_last_root(self, query, *arguments):
        if "/r2>" in query:
            raise KeyboardInterrupt
        return send_query(self, query, *arguments)

    source = kgstore.open(server.serve(build_trig(old)))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(client.Client, "send_query", interrupt_at_last_root)
        kgstore.split_into(source, tmp_path / "store", root_class="Thing")
    server.serve(build_trig(new))
    with pytest.warns(kgstore.KgstoreWarning, match="Continuing"):
        kgstore.split_into(source, tmp_path / "store", root_class="Thing")
    expected = kgstore.open(create_store(build_trig(new))).split(root_class="Thing")
    assert_same_graphs(kgstore.open(tmp_path / "store").split(), expected)
    assert [path.name for path in tmp_path.iterdir()] == ["store"]


def test_resumed_pull_refetches_only_corrupt_batches(server, tmp_path, monkeypatch):
    source = kgstore.open(server.serve(build_trig(1)))
    send_query = client.Client.send_query
    sent = []
    monkeypatch.setattr(
        client.Client,
        "send_query",
        lambda self, text, *rest: sent.append(text) or send_query(self, text, *rest),
    )

    def split_with_checkpoint():
        sent.clear()
        with get_backend(source).checkpoint_reads(tmp_path / "saved"):
            graphs = source.split(root_class="Thing", depth=1)
        return graphs, [text for text in sent if "kgstore_text" in text and "?start" not in text]

    first, pulled = split_with_checkpoint()
    with pytest.warns(kgstore.KgstoreWarning, match="Continuing"):
        second, pulled_again = split_with_checkpoint()
        for file in (tmp_path / "saved").iterdir():
            file.write_bytes(b"PAR1 and then nothing")
        third, pulled_after_damage = split_with_checkpoint()
    assert pulled and not pulled_again and pulled_after_damage == pulled
    assert first.fingerprint == second.fingerprint == third.fingerprint
