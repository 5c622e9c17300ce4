"""Generates seeded collections with no clusters or outliers: graphs are independent draws from one model."""

import itertools

import numpy as np
import pyoxigraph

import kgstore


def draw_indices(random, vocabulary_size, count, exponent):
    """Draw distinct indices with Zipf frequencies; `exponent=0` is uniform."""
    weights = 1 / np.arange(1, vocabulary_size + 1) ** exponent
    return random.choice(vocabulary_size, min(count, vocabulary_size), False, weights / weights.sum())


def make_tags(random, name, graph_count, exponent=0.0):
    vocabulary_size = random.choice([10, 30, 100, 1000])
    mean = random.integers(1, 10)
    is_fixed = random.random() < 0.5
    return lambda: [
        f":{name} :{name}_{index}"
        for index in draw_indices(
            random, vocabulary_size, mean if is_fixed else random.poisson(mean), exponent
        )
    ]


def make_zipf_tags(random, name, graph_count):
    return make_tags(random, name, graph_count, random.uniform(0.8, 1.5))


def make_numbers(random, name, draw):
    field_count = random.integers(1, 5)
    decimals = random.choice([0, 1, 3])
    return lambda: [f":{name}_{field} {draw():.{decimals}f}" for field in range(field_count)]


def make_uniform_numbers(random, name, graph_count):
    high = random.choice([5, 100, 10_000])
    return make_numbers(random, name, lambda: random.uniform(0, high))


def make_normal_numbers(random, name, graph_count):
    mean = random.choice([0, 50, 1000])
    deviation = random.choice([1, 10])
    return make_numbers(random, name, lambda: random.normal(mean, deviation))


def make_log_normal_numbers(random, name, graph_count):
    mean = random.uniform(1, 6)
    sigma = random.uniform(0.3, 1.5)
    return make_numbers(random, name, lambda: random.lognormal(mean, sigma))


def make_parts(random, name, graph_count):
    mean = random.uniform(1, 10)
    class_count = random.choice([1, 4, 12, 40])
    exponent = random.choice([0, 1.0])
    has_weight = random.random() < 0.5

    def draw_part():
        weight = f"; :{name}_weight {random.integers(100)}" if has_weight else ""
        return f":{name} [ a :{name}_{draw_indices(random, class_count, 1, exponent)[0]} {weight} ]"

    return lambda: [draw_part() for _ in range(random.poisson(mean))]


def make_links(random, name, graph_count):
    """Return a sampler of links between the roots, so that the graphs overlap."""
    mean = random.uniform(1, 4)
    return lambda: [
        f":{name} :item{index}" for index in random.integers(graph_count, size=random.poisson(mean))
    ]


def make_words(random, name, graph_count):
    vocabulary = [
        "".join(random.choice(list("abcdefghijklmnop"), 7)) for _ in range(random.choice([50, 500]))
    ]
    mean = random.integers(2, 15)
    exponent = random.choice([0, 1.0])

    def draw_text():
        indices = draw_indices(random, len(vocabulary), 1 + random.poisson(mean), exponent)
        return " ".join(vocabulary[index] for index in indices)

    return lambda: [f':{name} "{draw_text()}"']


def make_optional_categories(random, name, graph_count):
    fields = [(random.uniform(0.3, 1), random.integers(2, 8)) for _ in range(random.integers(1, 7))]
    return lambda: [
        f':{name}_{field} "value{random.integers(value_count)}"'
        for field, (share, value_count) in enumerate(fields)
        if random.random() < share
    ]


def make_discrete_numbers(random, name, graph_count):
    """Return a sampler of one of a few unevenly spaced numbers, such as list prices, and a uniform number."""
    prices = random.choice([1, 2, 5, 10, 20, 50, 100, 200, 500, 1000], random.integers(2, 9), replace=False)
    return lambda: [f":{name}_price {random.choice(prices)}", f":{name}_share {random.random():.4f}"]


def make_topologies(random, name, graph_count):
    """Return a sampler of Erdős-Rényi graphs on blank nodes."""
    node_count = random.integers(4, 12)
    probability = random.uniform(1, 2.5) / node_count
    graph_ids = itertools.count()

    def draw_nodes():
        prefix = f"_:{name}_{next(graph_ids)}_"
        edges = np.argwhere(random.random((node_count, node_count)) < probability)
        nodes = ", ".join(f"{prefix}{node}" for node in range(node_count))
        links = "".join(f" . {prefix}{source} :{name}_link {prefix}{target}" for source, target in edges)
        return [f":{name} {nodes}{links}"]

    return draw_nodes


def make_mixture(random, name, graph_count):
    makers = random.choice(
        [maker for maker in KINDS.values() if maker not in (make_mixture, make_topologies)], 3
    )
    fields = [maker(random, f"{name}{index}", graph_count) for index, maker in enumerate(makers)]
    return lambda: [statement for draw in fields for statement in draw()]


KINDS = {
    "uniform tags": make_tags,
    "Zipf tags": make_zipf_tags,
    "uniform numbers": make_uniform_numbers,
    "normal numbers": make_normal_numbers,
    "log-normal numbers": make_log_normal_numbers,
    "Poisson parts": make_parts,
    "random links": make_links,
    "random words": make_words,
    "optional categories": make_optional_categories,
    "mixtures": make_mixture,
    "discrete numbers": make_discrete_numbers,
    "random topologies": make_topologies,
}


def parse_items(statements):
    """Return a graph for each list of Turtle predicate-object pairs, rooted at `:item0`, `:item1`, ..."""
    items = (f":item{index} {'; '.join(['a :Item', *pairs])} ." for index, pairs in enumerate(statements))
    store = pyoxigraph.Store()
    store.load("@prefix : <http://example.org/> .\n" + "\n".join(items), pyoxigraph.RdfFormat.TURTLE)
    return kgstore.open(store).split(root_class="http://example.org/Item")


def generate_collection(kind, seed, max_graph_count=500):
    """Generate a collection of `kind`, with a log-uniform size from 20 to `max_graph_count`."""
    random = np.random.default_rng([seed, list(KINDS).index(kind)])
    graph_count = round(np.exp(random.uniform(np.log(20), np.log(max_graph_count))))
    draw = KINDS[kind](random, "field", graph_count)
    return parse_items(draw() for _ in range(graph_count))
