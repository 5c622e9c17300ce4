"""Tests of label leakage detection. The labels are random, so any predicate that predicts them is a leak."""

import random
import warnings

import pytest
from support import EX, build_graphs, create_store

import kgstore
from kgstore.supervised.leakage.detection import Leak, find_leaks

SCHEMA = ":Old rdfs:subClassOf :Kept . :New rdfs:subClassOf :Kept ."


def build_books(statement, *, count=80, classes=2, share=1.0, noise=0.0, seed=0, weights=None, **selection):
    """Build books with random labels. A `share` of them gets `statement(index, class_index)`."""
    generator = random.Random(seed)
    labels = generator.choices(range(classes), weights, k=count)
    with_statement, mislabelled = (
        set(generator.sample(range(count), round(part * count))) for part in (share, noise)
    )
    lines = [SCHEMA]
    for n, label in enumerate(labels):
        age = generator.choice(["Old", "New"])
        pages = generator.randrange(500)
        room = generator.randrange(6)
        lines.append(
            f':b{n} a :Book, :{age} ; :pages {pages} ; :room :r{room} ; :title "t{n}" ; :copy :c{n} .'
        )
        lines.append(f":c{n} a :Copy ; :worn {generator.choice(['true', 'false'])} .")
        if n in with_statement:
            lines.append(statement(n, (label + 1) % classes if n in mislabelled else label))
    source = kgstore.open(create_store("\n".join(lines)))
    graphs = source.split(roots=[f"{EX}b{n}" for n in range(count)], **selection)
    return source, graphs, [f"shelf {label}" for label in labels]


def find_leaking_names(graphs, labels, features=()):
    return {leak.predicate.rsplit("#")[-1].removeprefix(EX) for leak in find_leaks(graphs, labels, features)}


LEAKS = {
    "other spelling": (lambda n, c: f":b{n} :code {7 * c + 0.5} .", {"code"}),
    "several spellings": (lambda n, c: f':b{n} :code "{c}{"x" * (n % 3)}" .', {"code"}),
    "backwards": (lambda n, c: f":s{c} :holds :b{n} .", {"holds"}),
    "type": (lambda n, c: f":b{n} a :K{c} .", {"type"}),
    "type of a part": (lambda n, c: f":c{n} a :K{c} .", {"type"}),
    "on a part": (lambda n, c: f":c{n} :code {c} .", {"code"}),
    "on a blank node": (lambda n, c: f":b{n} :note [ :code {c} ] .", {"code"}),
    "among other values": (lambda n, c: f':b{n} :tag "k{c}", "a{n % 7}", "b{n % 11}" .', {"tag"}),
    "for one type of node": (
        lambda n, c: f":b{n} :note [ a :Shelving ; :value {c} ], [ a :Other ; :value {1 - c} ] .",
        {"value"},
    ),
    "word of a text": (lambda n, c: f':b{n} :remark "Book {n} is {("new", "used")[c]}" .', {"remark"}),
    "start of a code": (lambda n, c: f':b{n} :code "{"AB"[c]}-{n:03}" .', {"code"}),
    "under a key": (
        lambda n, c: f':b{n} :note [ :key "shelf" ; :value {c} ], [ :key "other" ; :value {1 - c} ] .',
        {"key", "value"},
    ),
    "two at once": (lambda n, c: f':b{n} :code {c} ; :mark "m{c}" .', {"code", "mark"}),
    "presence": (lambda n, c: f':b{n} :stamp "{n}" .' if c else "", {"stamp"}),
    "presence on a part": (lambda n, c: f':c{n} :stamp "{n}" .' if c else "", {"stamp"}),
    "type of one class": (lambda n, c: f":b{n} a :Rare ." if c else "", {"type"}),
    "choice of predicate": (lambda n, c: f':b{n} :on{c} "{n}" .', {"on0", "on1"}),
    "superclass": (lambda n, c: f":b{n} a :K{n} . :K{n} rdfs:subClassOf :Top{c} .", {"subClassOf"}),
    "same as": (lambda n, c: f":b{n} :on :z{n} . :z{n} owl:sameAs :s{c} .", {"sameAs"}),
    "super-property": (lambda n, c: f":b{n} :p{n} 1 . :p{n} rdfs:subPropertyOf :top{c} .", {"subPropertyOf"}),
}


@pytest.mark.parametrize("options", [{}, {"share": 0.7}, {"noise": 0.04}], ids=["all", "most", "noisy"])
@pytest.mark.parametrize("kind", LEAKS)
def test_find_leaks_names_predicate(kind, options):
    statement, predicates = LEAKS[kind]
    _, graphs, labels = build_books(statement, incoming=kind == "backwards", **options)
    assert find_leaking_names(graphs, labels) == predicates


@pytest.mark.parametrize(
    ("statement", "options", "predicates"),
    [
        (LEAKS["other spelling"][0], {"classes": 40, "count": 200, "noise": 0.03}, {"code"}),
        (LEAKS["other spelling"][0], {"classes": 20, "count": 120, "share": 0.6}, {"code"}),
        (LEAKS["other spelling"][0], {"count": 14}, {"code"}),
        (LEAKS["presence"][0], {"weights": [9, 1]}, {"stamp"}),
        (LEAKS["presence"][0], {"weights": [1, 9]}, {"stamp"}),
        (LEAKS["choice of predicate"][0], {"classes": 6}, {f"on{c}" for c in range(6)}),
        (lambda n, c: f":b{n} :code{n % 3} {c} .", {}, {"code0", "code1", "code2"}),
        (lambda n, c: f":b{n} :code {100 * c + n % 20} .", {"count": 200}, {"code"}),
    ],
)
def test_find_leaks_with_varied_class_distributions(statement, options, predicates):
    _, graphs, labels = build_books(statement, **options)
    assert find_leaking_names(graphs, labels) == predicates


@pytest.mark.parametrize("count", [4, 8, 14, 30, 80])
def test_random_features_are_not_leaks(count):
    def build_noise(n, _):
        return f":b{n} :pair :p{n // 2} ; :rare{n % 9} true ; :serial {n} ."

    for seed in range(6):
        assert not find_leaks(*build_books(build_noise, count=count, seed=seed, classes=2 + seed % 3)[1:])


@pytest.mark.parametrize(
    ("statement", "noise"),
    [
        (LEAKS["other spelling"][0], 0.15),
        (LEAKS["presence"][0], 0.15),
        (lambda n, c: f":b{n} :weight {1000 * c + n} .", 0),
    ],
)
def test_strong_feature_is_not_leak(statement, noise):
    assert not find_leaks(*build_books(statement, noise=noise, count=200)[1:])


def test_rare_feature_is_not_reported_with_leak():
    _, graphs, labels = build_books(
        lambda n, c: f":b{n} :code {c}" + (" ; :signed true ." if c and n < 20 else " .")
    )
    assert find_leaking_names(graphs, labels) == {"code"}


def test_leak_in_named_graphs_without_root_node():
    labels = random.Random(0).choices("ab", k=40)
    trig = "".join(f':g{n} {{ :it :code "{ord(label)}" ; :size {n} }}' for n, label in enumerate(labels))
    graphs = kgstore.open(create_store(trig)).split()[[f"g{n}" for n in range(40)]]
    assert find_leaking_names(graphs, labels) == {"code"}


def write_labels(path, graphs, labels):
    path.write_text("".join(f"{name}\t{label}\n" for name, label in zip(graphs.names, labels, strict=True)))
    return path


def test_leak_removal_drops_reachable_triples(tmp_path):
    source, graphs, labels = build_books(lambda n, c: f':b{n} :on :s{c} . :s{c} a :K{c} ; :title "s{c}" .')
    with pytest.warns(kgstore.KgstoreWarning, match=r'features="\S*on\b'):
        cleaned, _ = kgstore.labelled_graphs(source, table=write_labels(tmp_path / "l.tsv", graphs, labels))
    assert cleaned.triples().equals(build_books(lambda n, c: "")[1].triples())


def test_leak_among_valid_values_is_rejected(tmp_path):
    source, graphs, labels = build_books(LEAKS["among other values"][0])
    with pytest.raises(kgstore.KgstoreError, match=r'exclude="\S*tag'):
        kgstore.labelled_graphs(source, table=write_labels(tmp_path / "l.tsv", graphs, labels))


def test_evaluate_rejects_leak_unless_in_features(tmp_path):
    source, graphs, labels = build_books(LEAKS["other spelling"][0])
    with pytest.raises(kgstore.KgstoreError, match=r'features="\S*code'):
        kgstore.evaluate(graphs, labels)
    table = write_labels(tmp_path / "l.tsv", graphs, labels)
    graphs, labels = kgstore.labelled_graphs(source, table=table, features="code")
    assert kgstore.evaluate(graphs, labels, "bag", features="code", repeats=1).scores["accuracy"][0] > 0.9
    with pytest.raises(kgstore.UsageError, match="kode"):
        kgstore.evaluate(graphs, labels, features="kode")


@pytest.mark.parametrize("kind", ["superclass", "same as", "super-property", "type"])
def test_exclude_and_features_options_resolve_leak(kind):
    source, graphs, labels = build_books(LEAKS[kind][0])
    (leak,) = find_leaks(graphs, labels)
    assert not find_leaks(source.split(roots=graphs.names, exclude=leak.predicate), labels)
    assert not find_leaks(graphs, labels, features=leak.predicate)


@pytest.mark.parametrize(
    ("file", "labels", "incoming"),
    [("mutag", "mutag", False), ("mutag", "mutag", True), ("aifb-stripped", "aifb", False)],
)
def test_public_datasets_have_no_false_positives(data, file, labels, incoming):
    with warnings.catch_warnings(action="error", category=kgstore.KgstoreWarning):
        graphs, _ = kgstore.labelled_graphs(
            data / f"{file}.nt.gz", table=data / f"{labels}-labels.tsv", incoming=incoming
        )
    assert not graphs.selection.exclude


def test_link_count_encoding_label_is_leak():
    _, graphs, labels = build_books(
        lambda n, c: " ".join(f":b{n} :flag :f{n}_{k} ." for k in range(1 + 2 * c))
    )
    assert find_leaking_names(graphs, labels) == {"flag"}


def test_aifb_member_is_rejected_until_excluded(data):
    options = {"table": data / "aifb-labels.tsv", "incoming": True}
    source = kgstore.open(data / "aifb-stripped.nt.gz")
    with pytest.raises(kgstore.KgstoreError, match="member"):
        kgstore.labelled_graphs(source, **options)
    assert len(kgstore.labelled_graphs(source, exclude="member", **options)[0].selection.exclude) == 1


@pytest.mark.parametrize(
    ("statement", "share", "is_removable"),
    [
        (lambda n, c: f':b{n} :code "Shelf {c}" .', 0.06, True),
        (lambda n, c: f":b{n} :code :shelf_{c} .", 0.1, True),
        (lambda n, c: f':b{n} :note [ :code "shelf {c}"@en ] .', 0.1, True),
        (lambda n, c: f':b{n} :code "shelf 1" .' if c else "", 0.2, True),
        (lambda n, c: f":b{n} :code {7 * c} .", 0.25, True),
        (lambda n, c: f':b{n} :code "shelf {c}", "a{n % 3}", "b{n % 5}" .', 0.2, False),
    ],
)
def test_label_on_minority_is_leak(statement, share, is_removable):
    _, graphs, labels = build_books(statement, count=200, share=share)
    assert find_leaks(graphs, labels) == [Leak(EX + "code", is_removable)]


def test_label_words_unrelated_to_graph_are_no_leak():
    _, graphs, labels = build_books(lambda n, c: f':b{n} :previous "shelf {n % 2}" .', count=200, share=0.3)
    assert not find_leaks(graphs, labels)


@pytest.mark.parametrize("leak", ["other spelling", "choice of predicate"])
def test_strong_feature_survives_removal_of_leak(tmp_path, leak):
    statement, predicates = LEAKS[leak]
    source, graphs, labels = build_books(
        lambda n, c: f"{statement(n, c)} :b{n} :heavy {c if n % 6 else 1 - c} .", count=200
    )
    with pytest.warns(kgstore.KgstoreWarning):
        cleaned, _ = kgstore.labelled_graphs(source, table=write_labels(tmp_path / "l.tsv", graphs, labels))
    assert set(cleaned.selection.exclude) == {EX + name for name in predicates}


def test_value_shared_by_copies_is_no_leak():
    labels = [label for label in random.Random(0).choices("ab", k=30) for _ in range(3)]
    graphs = build_graphs(*(f'[] :name "n{index // 3}" ; :size {index // 3} .' for index in range(90)))
    assert not find_leaks(graphs, labels)


@pytest.mark.parametrize(("marker_share", "expected"), [(0.93, set()), (1, {"sign"})])
def test_marker_among_many_indicators_is_leak_only_if_exact(marker_share, expected):
    def describe(index, label):
        signs = [f":s{label}_{sign}" for sign in random.Random(index).sample(range(16), 5)]
        return f":b{index} :sign {', '.join(signs + [f':main{label}'] * (index < 80 * marker_share))} ."

    assert find_leaking_names(*build_books(describe)[1:]) == expected
