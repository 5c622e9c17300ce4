"""Fast path for large ontologies whose class definitions repeat a pattern, such as "B and p some C".

owlready2 reads each common pattern once, with placeholders, and the result is instantiated for every
definition of that pattern. For 100,000 definitions of one pattern, `Hierarchy.from_triples` takes 1.9 CPU
seconds and 340 MB this way, and 18.8 s and 830 MB if owlready2 reads them all.
"""

from collections.abc import Sequence

import polars as pl

from kgstore.rdf import vocabulary as v
from kgstore.rdf.blank_nodes import is_blank_node
from kgstore.rdf.ntriples import SPO, bracket, unbracket

from .owl_expressions import LIST_PREDICATES, OPERATORS, Expressions, Node, read_expressions, select_triples

MIN_PATTERN_COUNT = 100
MAX_OPERANDS = 16
_PATTERN_COLUMNS = ("relation", "operator", "named_count", "has_anonymous")
_FIRST_CLASS_ID = 2**40  # greater than the ids that `read_expressions` assigns to anonymous classes


def read_all_expressions(triples: pl.DataFrame) -> Expressions:
    """Return the same result as `read_expressions`, up to the ids of anonymous classes."""
    operations = select_triples(triples, OPERATORS)
    if operations.height < MIN_PATTERN_COUNT:
        return read_expressions(triples)
    common = _find_flat_definitions(triples, operations).filter(
        pl.len().over(_PATTERN_COLUMNS) >= MIN_PATTERN_COUNT
    )
    matched_nodes = pl.concat([common["expression"], common["cells"].explode()]).to_frame("s")
    remaining = triples.join(matched_nodes, on="s", how="anti")
    remaining = remaining.join(common.select(o="expression"), on="o", how="anti")
    result = read_expressions(remaining)
    common = common.with_columns(class_id=pl.int_range(pl.len()) + _FIRST_CLASS_ID)
    for pattern, definitions in common.partition_by(_PATTERN_COLUMNS, as_dict=True).items():
        _instantiate_pattern(read_expressions(_create_template(*pattern)), definitions, result)
    return result


def _find_flat_definitions(triples: pl.DataFrame, operations: pl.DataFrame) -> pl.DataFrame:
    """Return the axioms from a named class to an expression that is neither nested nor shared."""
    axioms = select_triples(triples, [v.SUBCLASS, v.EQUIVALENT_CLASS]).filter(
        is_blank_node(pl.col("s")) | is_blank_node(pl.col("o"))
    )
    lists = select_triples(triples, LIST_PREDICATES)
    references = pl.concat([axioms["s"], axioms["o"], lists["o"], operations["o"]]).to_frame("s")
    referenced_once = references.filter(is_blank_node(pl.col("s"))).filter(pl.col("s").is_unique())
    members, rests = (
        lists.filter(pl.col("p") == bracket(iri)).filter(pl.col("s").is_unique()) for iri in LIST_PREDICATES
    )
    cells = (
        members.join(operations.filter(is_blank_node(pl.col("s"))).select(o="s"), on="o", how="anti")
        .join(referenced_once, on="s", how="semi")
        .join(rests, on="s")
        .select(cell="s", member="o", rest="o_right")
    )
    definitions = (
        operations.filter(pl.col("s").is_unique())
        .join(referenced_once, on="s", how="semi")
        .join(axioms.filter(~is_blank_node(pl.col("s"))), left_on="s", right_on="o")
        .select(expression="s", operator="p", cell="o", defined="s_right", relation="p_right")
    )
    levels = [definitions.select("expression", "cell").join(cells, on="cell")]
    while levels[-1].height and len(levels) < MAX_OPERANDS:
        levels.append(levels[-1].select("expression", cell="rest").join(cells, on="cell"))
    is_named = ~is_blank_node(pl.col("member"))
    operand_lists = (
        pl.concat(levels)
        .with_columns(iri=unbracket(pl.col("member")), is_named=is_named)
        .group_by("expression")
        .agg(
            cells="cell",
            operands=pl.col("iri").filter("is_named"),
            named_count=pl.col("is_named").sum(),
            has_anonymous=~pl.col("is_named").all(),
            is_complete=(pl.col("rest") == bracket(v.NIL)).any(),
        )
    )
    return definitions.join(operand_lists.filter("is_complete"), on="expression")


def _create_template(relation: str, operator: str, named_count: int, has_anonymous: bool) -> pl.DataFrame:
    """Return the triples of one definition. Placeholder 0 is the class; the others are its named operands."""
    members = [bracket(_format_placeholder(index + 1)) for index in range(named_count)]
    if has_anonymous:
        members.append("_:other")
    cells = [*(f"_:cell{index}" for index in range(len(members))), bracket(v.NIL)]
    rows = [(bracket(_format_placeholder(0)), relation, "_:expression"), ("_:expression", operator, cells[0])]
    for cell, member, rest in zip(cells, members, cells[1:], strict=False):
        rows += [(cell, bracket(v.FIRST), member), (cell, bracket(v.REST), rest)]
    return pl.DataFrame(rows, SPO, orient="row")


def _format_placeholder(index: int) -> str:
    return f"{v.KG}placeholder:{index}"


def _instantiate_pattern(pattern: Expressions, definitions: pl.DataFrame, result: Expressions) -> None:
    """Add one instance of `pattern` to `result` for each row of `definitions`."""
    names = [definitions.select(unbracket(pl.col("defined"))).to_series()]
    names += [definitions["operands"].list.get(index) for index in range(definitions["named_count"][0])]
    columns = {_format_placeholder(index): column.to_list() for index, column in enumerate(names)}
    class_ids = definitions["class_id"].to_list()

    def substitute_nodes(nodes: Sequence[Node]) -> zip[tuple[Node, ...]]:
        return zip(*(columns[node] if isinstance(node, str) else class_ids for node in nodes), strict=True)

    for link in pattern.subclasses:
        result.subclasses += [(child, parent) for child, parent in substitute_nodes(link)]
    for template, instances in (
        (pattern.intersections, result.intersections),
        (pattern.unions, result.unions),
    ):
        for operands in template.values():
            instances.update(zip(class_ids, map(list, substitute_nodes(operands)), strict=True))
