import random

import numpy as np
import pytest
from support import EX, build_graphs, create_store

import kgstore
from kgstore.supervised.grouping import find_related_groups, merge_groups
from kgstore.supervised.token_sets import SIGNATURE_LENGTH, TokenSets

pytestmark = pytest.mark.filterwarnings("ignore::kgstore.KgstoreWarning")
FAMILY_COUNT = 30
FAMILIES = np.arange(3 * FAMILY_COUNT) // 3


def list_parts(seed, count=8):
    return ", ".join(f":part{index}" for index in random.Random(seed).sample(range(80), count))


def describe_chain(index):
    kinds = random.Random(index // 3).choices("CNO", k=14)
    atoms = [f":a{index}_{position}" for position in range(15)]
    bonds = [f"{atoms[step]} a :{kind} ; :bond {atoms[step + 1]} ." for step, kind in enumerate(kinds)]
    return f":has {', '.join(atoms)} . {' '.join(bonds)[:-1]}"


def describe_network(index):
    contacts = ", ".join(f":r{(index + step) % 90:03}" for step in (1, -1, 13, -13, 29, -29))
    return f":has {list_parts(index)} ; :knows {contacts}"


def list_numbers(seed, noise_seed=None, count=6, noise=0.01):
    values = np.random.default_rng(seed).uniform(0, 50, count)
    return (
        values if noise_seed is None else values + np.random.default_rng(noise_seed).normal(0, noise, count)
    )


def format_numbers(values):
    return " ; ".join(f":m{position} {value:.4f}" for position, value in enumerate(values))


def format_observations(values):
    return ":observed " + ", ".join(
        f"[ :key :k{position} ; :value {value * 10**position:.4f} ]" for position, value in enumerate(values)
    )


RELATED = {
    "equal parts, random numbers": lambda index: (
        f":has {list_parts(index // 3, 5)} ; {format_numbers(list_numbers(index, count=3))}"
    ),
    "8 of 10 equal parts": lambda index: f":has {list_parts(index // 3)}, {list_parts(1000 + index, 2)}",
    "noisy numbers": lambda index: format_numbers(list_numbers(index // 3, index)),
    "noisy numbers, random parts": lambda index: (
        f":has {list_parts(index, 4)} ; {format_numbers(list_numbers(index // 3, index))}"
    ),
    "noisy numbers under keys": lambda index: format_observations(list_numbers(index // 3, index)),
    "renamed": lambda index: f":has {list_parts(index // 3)}",
    "renamed inner nodes": describe_chain,
    "blank nodes": lambda index: f":has [ :holds {list_parts(index // 3)} ]",
    "unique identifiers": lambda index: (
        f':has {list_parts(index // 3, 5)} ; :id "x{index}" ; :name "n{index}"'
    ),
    "one more value": lambda index: f":has {list_parts(index // 3)} ; :mass {index}",
    "siblings": lambda index: f":has {list_parts(index)} ; :twin :r{index - index % 3 + (index + 1) % 3:03}",
    "shared entity": lambda index: f":of :e{index // 3} . :e{index // 3} :has {list_parts(index // 3)}",
}


def create_graphs(describe, count=3 * FAMILY_COUNT):
    source = kgstore.open(
        create_store("".join(f":r{index:03} {describe(index)} ." for index in range(count)))
    )
    return source.split(roots=[f"{EX}r{index:03}" for index in range(count)])


def create_random_labels():
    return np.random.default_rng(1).permutation(np.arange(FAMILY_COUNT) % 2)[FAMILIES]


@pytest.mark.parametrize("kind", RELATED)
def test_related_graphs_share_group(kind):
    assert find_related_groups(create_graphs(RELATED[kind])).tolist() == FAMILIES.tolist()


@pytest.mark.parametrize(
    "describe",
    [
        lambda index: f":has {list_parts(index)}",
        lambda index: f":red {index % 2} ; :big {index // 2 % 2} ; :old {index // 4 % 3}",
        lambda index: f':title "Book {index}"',
        lambda index: f":in :c{index % 4} ; :mass {index} . :c{index % 4} :has {list_parts(index % 4, 30)}",
        describe_network,
        lambda index: format_numbers(list_numbers(index)),
        lambda index: format_numbers(list_numbers(0, index, noise=1) + index / 10),
        lambda index: f":has {list_parts(index % 3)} ; {format_numbers(list_numbers(index))}",
    ],
    ids=[
        "random",
        "few combinations",
        "only text",
        "shared category",
        "densely linked",
        "random numbers",
        "correlated numbers",
        "large clusters",
    ],
)
def test_unrelated_graphs_stay_separate(describe):
    assert np.bincount(find_related_groups(create_graphs(describe))).max() == 1


def test_random_numbers_of_large_collection_form_no_families():
    graphs = create_graphs(lambda index: format_numbers(list_numbers(index, count=2)), count=900)
    assert np.bincount(find_related_groups(graphs)).max() == 1


def test_sliding_windows_form_contiguous_blocks():
    graphs = build_graphs(
        *(" ".join(f":o{start + step} :value {step + start} ." for step in range(6)) for start in range(80))
    )
    groups = find_related_groups(graphs)
    assert 8 <= groups.max() + 1 <= 16
    assert (np.diff(groups) >= 0).all()


def test_near_copies_that_define_classes_stay_separate():
    assert find_related_groups(create_graphs(RELATED["one more value"]), FAMILIES).max() == len(FAMILIES) - 1


def describe_visit(index):
    return f":patient :p{index // 3} ; :pulse {index * 37 % 90} . :p{index // 3} a :Patient"


@pytest.mark.parametrize("targets", [create_random_labels(), np.sin(FAMILIES) + np.arange(90) % 3 / 50])
def test_graphs_of_one_entity_share_group_if_labels_agree(targets):
    assert find_related_groups(create_graphs(describe_visit), targets).tolist() == FAMILIES.tolist()


def test_graphs_of_one_entity_stay_separate_if_labels_are_independent():
    labels = np.random.default_rng(0).integers(2, size=len(FAMILIES))
    assert find_related_groups(create_graphs(describe_visit), labels).max() == len(FAMILIES) - 1


def test_merge_joins_declared_groups_up_to_size_limit():
    related = np.concatenate([[0], np.arange(79)])
    assert merge_groups(np.arange(80) % 40, related).max() == 38
    assert merge_groups(np.arange(80) % 2, related).max() == 1


@pytest.mark.parametrize("kind", ["renamed", "siblings", "noisy numbers", "8 of 10 equal parts"])
def test_evaluate_scores_random_labels_of_related_graphs_near_chance(kind):
    with pytest.warns(kgstore.KgstoreWarning, match="90 of 90"):
        result = kgstore.evaluate(
            create_graphs(RELATED[kind]), create_random_labels(), "bag", folds=5, repeats=1
        )
    assert result.scores["accuracy"][0] < 0.75


def test_fixed_split_warns_of_copies():
    graphs = create_graphs(RELATED["renamed"])
    with pytest.warns(kgstore.KgstoreWarning, match="2 of 5 test graphs"):
        kgstore.evaluate(graphs, create_random_labels(), "bag", test=graphs.names[:5])


@pytest.mark.parametrize("kind", ["renamed", "equal parts, random numbers"])
def test_benchmark_scores_random_labels_of_copies_near_chance(kind):
    graphs = create_graphs(RELATED[kind])
    run = kgstore.benchmark(
        graphs, "bag", labels=create_random_labels().tolist(), experiments=["neighbours"], jobs=0
    )
    assert run.scores["precision_at_1"][0] < 0.8


def test_candidate_pairs_grow_linearly_when_all_graphs_share_tokens():
    count = 5000
    tokens = TokenSets.from_rows(
        np.arange(4 * count) // 4, (np.arange(4 * count) % 4).astype(np.uint64), count
    )
    first, _, _ = tokens.find_similar_pairs(0.5)
    assert count - 1 <= len(first) <= SIGNATURE_LENGTH * count
