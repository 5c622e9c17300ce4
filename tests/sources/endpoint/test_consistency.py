"""A pull returns a consistent snapshot, or raises DataChangedError."""

import itertools

import pytest
from sources.samples import assert_same_graphs
from support import EX, create_store

import kgstore
from kgstore import KgstoreError
from kgstore.sources.endpoint import batch_fetch, client
from kgstore.sources.endpoint.consistency import DataChangedError

pytestmark = pytest.mark.xdist_group("servers")
EDITS = {
    "values": (":a a :T ; :p 1 . :b a :T ; :p 2 .", ":a a :T ; :p 2 . :b a :T ; :p 1 ."),
    "deleted root": (":a a :T ; :p 1 . :b a :T ; :p 2 .", ":a a :T ; :p 3 ."),
    "added root": (":b a :T ; :p 2 .", ":a a :T ; :p 1 . :b a :T ; :p 3 ."),
    "schema": (":T rdfs:subClassOf :U . :a a :T ; :p 1 .", ":T rdfs:subClassOf :V . :a a :T ; :p 2 ."),
    "blank nodes": (
        ":a a :T ; :p [ :v 1 ], :c . :b a :T ; :p [ :v 2 ] . :c :v 1 .",
        ":a a :T ; :p [ :v 2 ], :c . :b a :T ; :p [ :v 1 ] . :c :v 2 .",
    ),
    "next hop": (":a a :T ; :p :x . :x :v 1 . :y :v 2 .", ":a a :T ; :p :y . :y :v 3 ."),
}


def build_counter_data(value):
    return "".join(f":r{index} a :T ; :p {value} . " for index in range(4))


def edit_before_request(mock, old, new, request_index):
    def edit(_):
        if len(mock.requests) > request_index:
            mock.store = create_store(new)

    mock.store = create_store(old)
    mock.requests.clear()
    mock.fault = edit


def get_fingerprint(source, **selection):
    graphs = kgstore.open(source).split(**selection)
    return graphs.fingerprint, sorted(graphs.hierarchy.statements)


@pytest.mark.parametrize(("old", "new"), EDITS.values(), ids=EDITS)
def test_edit_before_any_request_gives_old_or_new_data(serve, monkeypatch, old, new):
    monkeypatch.setattr(batch_fetch, "BATCH_SIZE", 1)
    expected = [get_fingerprint(create_store(trig), root_class=EX + "T") for trig in (old, new)]
    mock = serve(old, relabel=True)
    get_fingerprint(mock.url, root_class=EX + "T")
    queries = mock.queries
    for request_index in (index for index, query in enumerate(queries) if EX in query and "SUM" not in query):
        edit_before_request(mock, old, new, request_index)
        assert get_fingerprint(mock.url, root_class=EX + "T") in expected, queries[request_index]


@pytest.mark.parametrize("old_value", ["1", "0.3e0", '"a"@en', "true", "[ :q 1 ]"])
def test_edit_between_batches_is_retried_on_real_servers(server, monkeypatch, old_value):
    monkeypatch.setattr(batch_fetch, "BATCH_SIZE", 2)
    new = build_counter_data("0.30000000000000004e0")
    send_query = client.Client.send_query

    def edit_before_second_batch(self, query, *arguments):
        if "/r2>" in query:
            server.serve(new)
        return send_query(self, query, *arguments)

    source = kgstore.open(server.serve(build_counter_data(old_value)))
    monkeypatch.setattr(client.Client, "send_query", edit_before_second_batch)
    assert_same_graphs(source.split(root_class="T"), kgstore.open(create_store(new)).split(root_class="T"))


def serve_changing_data(serve, **options):
    counter = itertools.count()
    return serve(
        fault=lambda request: setattr(request.mock, "store", create_store(build_counter_data(next(counter)))),
        **options,
    )


def test_continuous_edits_raise(serve, tmp_path):
    with pytest.raises(DataChangedError, match="3 attempts"):
        kgstore.split_into(serve_changing_data(serve).url, tmp_path / "store", root_class="T")
    assert not (tmp_path / "store").exists()


def test_edit_is_detected_without_server_checksums(serve, monkeypatch):
    monkeypatch.setattr(batch_fetch, "BATCH_SIZE", 1)

    def edit_and_reject_checksum(request):
        if "/r2>" in request.query:
            request.mock.store = create_store(build_counter_data(2))
        return "SHA256" in request.query and request.reply(400, b"Unknown function")

    mock = serve(build_counter_data(1), fault=edit_and_reject_checksum)
    expected = get_fingerprint(create_store(build_counter_data(2)), root_class="T")
    assert get_fingerprint(mock.url, root_class="T") == expected
    assert sum("SHA256" in query for query in mock.queries) == 1


@pytest.mark.parametrize("new", [build_counter_data(2), ":r0 a :T ; :p 1 ."], ids=["edited", "deleted"])
def test_batches_raise_before_last_batch_after_edit(serve, new):
    mock = serve(build_counter_data(1))
    batches = kgstore.open(mock.url).batches(root_class="T", size=2)
    next(batches)
    mock.store = create_store(new)
    with pytest.raises(DataChangedError):
        next(batches)


@pytest.mark.filterwarnings("ignore::kgstore.errors.KgstoreWarning")
@pytest.mark.parametrize("is_fitted", [False, True])
def test_streamed_embed_rejects_mixed_data_and_rerun_gives_new_data(serve, tmp_path, is_fitted):
    new = create_store(build_counter_data(2))

    def edit_before_second_batch(request):
        if "/r2>" in request.query:
            request.mock.store = new

    def embed(source, name):
        technique = kgstore.embedder("wl")
        if is_fitted:
            technique.fit(kgstore.open(new).split(root_class="T"))
        kgstore.embed_into(source, tmp_path / name, technique, root_class="T", batch_size=2)
        return kgstore.load_vectors(tmp_path / name).vectors

    mock = serve(build_counter_data(1), fault=edit_before_second_batch)
    with pytest.raises(DataChangedError):
        embed(mock.url, "remote.npz")
    assert not (tmp_path / "remote.npz").exists()
    assert abs(embed(mock.url, "remote.npz") - embed(new, "local.npz")).max() == 0


def test_second_split_does_not_reuse_stale_schema(serve):
    old, new = EDITS["schema"]
    mock = serve(old)
    source = kgstore.open(mock.url)
    source.split(root_class="T")
    mock.store = create_store(new)
    assert source.split(root_class="T").hierarchy.ancestors(EX + "T") == [EX + "V"]


def test_paged_query_does_not_mix_pages(serve):
    old, new = (f":a :p {value} . :b :p 0 . :c :p {value} ." for value in (1, 2))

    def edit_before_second_page(request):
        if "OFFSET 1" in request.query:
            request.mock.store = create_store(new)

    mock = serve(old, cap=2, fault=edit_before_second_page)
    query = "SELECT ?s ?o { ?s ?p ?o } ORDER BY ?s"
    assert kgstore.open(mock.url).query(query).equals(kgstore.open(create_store(new)).query(query))


def test_random_roots_query_is_not_mistaken_for_an_edit(serve, tmp_path):
    (tmp_path / "roots.rq").write_text(f"SELECT ?s {{ ?s a <{EX}T> }} ORDER BY RAND() LIMIT 5")
    mock = serve("".join(f":r{index} a :T . " for index in range(100)))
    assert len(kgstore.open(mock.url).split(roots_query=tmp_path / "roots.rq")) == 5


def test_misspelt_root_is_not_mistaken_for_an_edit(serve):
    with pytest.raises(KgstoreError, match="misspelt"):
        kgstore.open(serve(build_counter_data(1)).url).split(roots=[EX + "r0", EX + "misspelt"])
