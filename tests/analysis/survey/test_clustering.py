"""Tests that planted families form clusters, that single attributes form none, and that names are true."""

import re
import runpy
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import kgstore
from kgstore.analysis.survey.permutation_test import Incidence

parse_items = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks/null_collections.py"))["parse_items"]


@pytest.fixture(params=range(2))
def random(request):
    return np.random.default_rng(request.param)


def draw_tags(random, prefix, vocabulary_size, count):
    return [f":tag :{prefix}x{index}" for index in random.choice(vocabulary_size, count, replace=False)]


def find_clusters(items):
    """Return the sorted item indices and the name of each cluster, ordered by first item."""
    table = kgstore.survey(parse_items(items)).to_frame().group_by("cluster", "cluster_name").agg("graph")
    return sorted(
        (sorted(int(iri.rpartition("item")[2]) for iri in iris), name) for _, name, iris in table.rows()
    )


def assert_families(items, family_count):
    expected = np.arange(len(items)).reshape(family_count, -1).tolist()
    assert [members for members, _ in find_clusters(items)] == expected


@pytest.mark.parametrize(
    ("family_count", "size", "vocabulary_size", "tag_count"), [(3, 20, 20, 3), (2, 6, 6, 4), (3, 4, 6, 4)]
)
def test_disjoint_vocabularies_form_clusters(random, family_count, size, vocabulary_size, tag_count):
    families = np.repeat(range(family_count), size)
    assert_families(
        [draw_tags(random, f"f{family}", vocabulary_size, tag_count) for family in families], family_count
    )


def test_families_with_half_noise_tags_form_clusters(random):
    families = np.repeat(range(4), 20)
    assert_families(
        [draw_tags(random, f"f{family}", 12, 4) + draw_tags(random, "noise", 50, 4) for family in families], 4
    )


def test_rings_and_stars_form_clusters(random):
    def build_item(index, is_ring):
        nodes = [f"_:n{index}_{number}" for number in range(5)]
        targets = np.roll(nodes, 1) if is_ring else [nodes[0]] * len(nodes)
        links = "".join(f" . {node} :link {target}" for node, target in zip(nodes, targets, strict=True))
        return [f":weight {random.random():.3f}", f":node {', '.join(nodes)}{links}"]

    clusters = find_clusters([build_item(index, index < 20) for index in range(40)])
    assert [members for members, _ in clusters] == [list(range(20)), list(range(20, 40))]
    assert all("link" in name and "weight" not in name for _, name in clusters)


@pytest.mark.parametrize("graph_count", [30, 120])
def test_one_discrete_number_forms_no_clusters(random, graph_count):
    prices = random.choice([3, 8, 25, 60, 250], graph_count)
    assert_families([[f":price {price}", f":share {random.random():.4f}"] for price in prices], 1)


def test_near_duplicate_pairs_form_no_clusters(random):
    items = [draw_tags(random, "tag", 200, 8) for _ in range(40)]
    assert_families(items + [tags[:7] for tags in items[:15]], 1)


def test_range_in_name_is_that_of_cluster(random):
    masses = np.append(random.normal(7000, 600, 5), random.normal(30, 3, 55)).round(1)
    items = [
        [f":kind :k{index < 5}", f":zone :z{index < 5}", f":mass {mass}"] for index, mass in enumerate(masses)
    ]
    members, name = find_clusters(items)[0]
    assert members == list(range(5))
    bounds = re.search(r"mass ([\d.]+) to ([\d.]+)", name).groups()
    assert [float(bound) for bound in bounds] == [masses[:5].min(), masses[:5].max()]


def test_name_gives_share_of_minority_trait(random):
    items = [draw_tags(random, f"f{index // 20}", 15, 3) for index in range(40)]
    for members, name in find_clusters(items):
        for phrase in name.split(", "):
            tag, percentage = re.fullmatch(r"tag (\w+) \((\d+)%\)", phrase).groups()
            assert int(percentage) == 5 * sum(f":tag :{tag}" in items[index] for index in members)


def test_permute_tokens_preserves_margins(random):
    graph, token = np.nonzero(random.random((15, 12)) < 0.4)
    field_by_token = np.arange(12) // 4
    permuted = Incidence(graph, token, field_by_token, 15).permute_tokens(10, random)
    entries = set(zip(permuted.graph, permuted.token, strict=True))
    assert len(entries) == len(token)
    assert entries != set(zip(graph, token, strict=True))
    assert Counter(permuted.token) == Counter(token)
    expected_sizes = Counter(zip(graph, field_by_token[token], strict=True))
    assert Counter(zip(permuted.graph, field_by_token[permuted.token], strict=True)) == expected_sizes
