"""Virtuoso's system graphs, addressable blank nodes and non-standard result formats."""

import re
from collections.abc import Mapping, Sequence

from kgstore.rdf.vocabulary import XSD

# Its default graph is the union of all graphs, these among them. Every Virtuoso has the first.
SYSTEM_GRAPHS = (
    "<http://www.openlinksw.com/schemas/virtrdf#>",
    "<http://www.w3.org/ns/ldp#>",
    "<http://localuriqaserver/sparql>",
    "<http://localhost:8890/sparql>",
    "<http://localhost:8890/DAV/>",
    "<http://www.w3.org/2002/07/owl#>",
    "<urn:activitystreams-owl:map>",
    "<urn:core:services:sparql>",
    "<urn:rdf12:vocab>",
)
# This and `build_pragmas` use Virtuoso's extensions of SPARQL, which are sent to no other server.
WITHOUT_SYSTEM_GRAPHS = " ".join(f"NOT FROM {graph}" for graph in SYSTEM_GRAPHS)
# Its blank nodes keep their label, and `<nodeID://label>` names one in a later query.
STABLE_BNODE = "_:nodeID-"
NODE_ID = "nodeID://"
# It returns ASK as a table of this variable: 1 for true, and for false 0 or (in 7.2.5) no row.
ASK_VARIABLE = "__ASK_RETVAL"
DURATIONS = (XSD + "duration", XSD + "dayTimeDuration", XSD + "yearMonthDuration")
# Matches an N-Triples literal that it may have rounded to 6 digits: a double, a float or a duration.
ROUNDED_LITERAL = rf'\^\^<{XSD}(?:double|float)>$|^"-?\d+[.e][^"]*"\^\^<{XSD}(?:dayTimeD|d)uration>$'

_BLANK_LABEL = re.compile(NODE_ID + r"(\w+)", re.ASCII)


def build_pragmas(has_graph_keyword: bool) -> str:
    """Return the pragmas that exclude the system graphs. With them, `GRAPH <iri>` would match nothing."""
    if has_graph_keyword:
        return ""
    return "".join(f"DEFINE input:default-graph-exclude {graph} " for graph in SYSTEM_GRAPHS)


def parse_blank_node(label: str) -> str | None:
    """Return the stable blank node for `label`, or None if that is not a `nodeID://` label."""
    match = _BLANK_LABEL.fullmatch(label)
    return match and STABLE_BNODE + match[1]


def prepare_values(terms: Sequence[str]) -> list[str]:
    """Prepare `terms` for a VALUES block, with blank nodes as `nodeID://` IRIs."""
    iris = [
        f"<{NODE_ID}{term.removeprefix(STABLE_BNODE)}>" if term.startswith("_:") else term for term in terms
    ]
    if len(terms) == 1 and terms[0].startswith("_:"):  # a single blank node in VALUES matches nothing
        iris.append("<urn:kgstore:nothing>")
    return iris


def restore_duration_digits(written: str, text: str) -> str:
    """Return `text` with its decimal point, which STR drops although it distinguishes seconds from months."""
    has_lost_point = re.fullmatch(r"-?\d+", text) and not re.fullmatch(r"-?\d+", written)
    return text + ".0" if has_lost_point else text


def is_partial(headers: Mapping[str, str]) -> bool:
    """Return whether the result is partial: on a timeout, Virtuoso returns 200, even for a COUNT."""
    return headers.get("X-SQL-State", "00000") != "00000"


def parse_construct_row_cap(error_text: str) -> int | None:
    """Parse the row cap that a CONSTRUCT exceeded. Current builds fail there; 7.2.5 truncates the result."""
    match = re.search(r"D1CTX.*exceeded (\d+) entries", error_text)
    return int(match[1]) if match else None


def strip_quoted_query(error_text: str) -> str:
    return error_text.partition("SPARQL query:")[0]
