"""Generates inputs of extreme shapes, to which nothing was tuned. The roots are of class `:Root`."""

import random

from measure import WORK_DIRECTORY

HEADER = "@prefix : <http://example.org/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .\n"


def generate_small_graphs(count=11):
    """Yield small graphs to go with one large graph, so that every command has graphs to compare."""
    for root in range(1, count + 1):
        yield f":r{root} a :Root ; :p :n{root}x, :m{root} . :m{root} a :C{root % 3} ; :value {root} ."


def generate_large_graph(rng, scale):
    yield ":r0 a :Root ."
    for node in range(round(1000 * scale)):
        yield f":r0 :p :n{node} . :n{node} a :C{node % 20} ."
        yield from (f":n{node} :q{leaf % 7} :n{rng.randrange(500_000)} ." for leaf in range(998))
    yield from generate_small_graphs()


def generate_hub(rng, scale):
    yield ":r0 a :Root ."
    yield from (f":r0 :p :n{leaf} . :n{leaf} a :C{leaf % 3} ." for leaf in range(round(100_000 * scale)))
    yield from generate_small_graphs()


def generate_tiny_graphs(rng, scale):
    for root in range(round(100_000 * scale)):
        yield f":r{root} a :Root ; :p :n{root} . :n{root} a :C{root % 50} ; :value {rng.randrange(1000)} ."


def generate_typed_graphs(class_count, rng, scale):
    for root in range(round(200 * scale)):
        yield f":r{root} a :Root ."
        yield from (
            f":r{root} :p :n{root}-{n} . :n{root}-{n} a :C{rng.randrange(class_count)} ." for n in range(100)
        )


def generate_many_classes(rng, scale):
    class_count = round(100_000 * scale)
    yield from (f":C{child} rdfs:subClassOf :C{(child - 1) // 10} ." for child in range(1, class_count))
    yield from generate_typed_graphs(class_count, rng, scale)


def generate_deep_hierarchy(rng, scale):
    yield from (f":C{child} rdfs:subClassOf :C{child - 1} ." for child in range(1, 2000))
    yield from generate_typed_graphs(2000, rng, scale)


def generate_long_literals(rng, scale):
    for root in range(round(100 * scale)):
        texts = ", ".join(f'"{rng.randbytes(100_000).hex()}"' for _ in range(5))
        yield f":r{root} a :Root ; :text {texts} ; :p :n{root} . :n{root} a :C{root % 3} ."


def generate_lists(rng, scale):
    for root in range(round(1000 * scale)):
        items = " ".join(f"[ a :C{rng.randrange(5)} ; :value {rng.randrange(9)} ]" for _ in range(30))
        yield f":r{root} a :Root ; :steps ({items}) ."


def generate_many_predicates(rng, scale):
    """Yield graphs like Wikidata's, which overlap in popular nodes and have text in several languages."""
    for node in range(1000):
        names = ", ".join(f'"name {rng.randrange(9999)} {node}"@{tag}' for tag in ("en", "de", "fr"))
        yield f":n{node} a :C{node % 30} ; rdfs:label {names} ."
    for root in range(round(5000 * scale)):
        links = (f":p{rng.randrange(20_000)} :n{int(1000 * rng.random() ** 3)}" for _ in range(20))
        yield f":r{root} a :Root ; {' ; '.join(links)} ."


SHAPES = {
    "1M-triple graph": generate_large_graph,
    "hub of 100,000": generate_hub,
    "100,000 tiny graphs": generate_tiny_graphs,
    "100,000 classes": generate_many_classes,
    "2,000 deep": generate_deep_hierarchy,
    "200 kB literals": generate_long_literals,
    "1,000 lists": generate_lists,
    "20,000 predicates": generate_many_predicates,
}


def write_shape(name, scale=1):
    """Return the path of the Turtle file for `name`, at `scale` times the size in that name."""
    path = WORK_DIRECTORY / f"{SHAPES[name].__name__.removeprefix('generate_')}-{scale:g}.ttl"
    if not path.exists():
        WORK_DIRECTORY.mkdir(exist_ok=True)
        path.write_text(HEADER + "\n".join(SHAPES[name](random.Random(0), scale)))
    return path
