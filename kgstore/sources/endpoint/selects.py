"""Builds SELECT queries from the templates in `queries/endpoint`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from kgstore.rdf import templates
from kgstore.sources.terms import parse_node

from . import virtuoso
from .transport import Parameters


@dataclass(frozen=True)
class Select:
    """A query that can also be nested, where it must have neither a prologue nor FROM clauses.

    text: the complete query.
    subquery: the query without its prologue and FROM clauses.
    dataset: its FROM clauses.
    parameters: the SPARQL protocol parameters that are sent with it.
    """

    text: str
    subquery: str
    dataset: str = ""
    prologue: str = ""
    parameters: Parameters = ()

    @classmethod
    def from_template(cls, template: str, dataset: str = "", /, **values: object) -> Self:
        name = f"endpoint/{template}.rq.j2"
        subquery = templates.render_query(name, dataset="", **values)
        text = templates.render_query(name, dataset=dataset, **values) if dataset else subquery
        return cls(text, subquery, dataset)

    def wrap_in(self, template: str, **values: object) -> Self:
        """Return the query of `template`, with this one as its subquery."""
        outer = self.from_template(template, self.dataset, subquery=self.subquery, **values)
        return replace(self, text=self.prologue + outer.text, subquery=outer.subquery)


def validate_terms(terms: Sequence[str] | None) -> list[str] | None:
    """Prepare `terms` for a template. Oxigraph parses each, so that only an IRI can get into a query."""
    return None if terms is None else [str(parse_node(term)) for term in virtuoso.prepare_values(terms)]
