"""Parses RDF/XML with lxml, and reserialises it in a normal form that Oxigraph parses correctly.

By itself, Oxigraph reads only UTF-8, expands entities without bound, accepts a truncated document,
rejects text that contains a comment or CDATA, and treats any XML with namespaces as RDF.
"""

import re
from collections.abc import Iterable, Iterator
from html import escape
from typing import Any
from urllib.parse import urljoin
from uuid import uuid4

import polars as pl
from lxml import etree

from kgstore.errors import KgstoreError
from kgstore.rdf.vocabulary import OWL, RDF

from .formats import SUPPORTED_FORMATS_HINT
from .streams import InputFile, create_syntax_error

NO_LANGUAGE = "x-no-lang"
"""A placeholder for `xml:lang=""`, which Oxigraph rejects. `FileParser` strips it from the literals."""

_RDF = "{" + RDF + "}"
_XML = "{http://www.w3.org/XML/1998/namespace}"
_OTHER_GRAPH_FORMATS = {"Ontology": "OWL/XML", "TriX": "TriX", "graphml": "GraphML", "gexf": "GEXF"}
_UNQUALIFIED_ATTRIBUTES = ("about", "resource", "ID", "parseType", "type")  # the grammar allows these
_LANGUAGE_XPATH = "string(ancestor-or-self::*[@xml:lang][1]/@xml:lang)"
_SPLIT_MARKER = "kgstore-cut"
_FEED_BYTES = 2**18  # a tree uses many times the memory of its text
# Matches XML that may need rewriting. Searching the text is much faster than traversing the tree.
_REWRITE_TRIGGER = (
    r'[ :]parseType="[^"]*"|langString"|xml:lang=""|xml:base=|:type="| (about|resource|ID|type)="'
)
_COMMENT = re.compile(rb"<!--.*?-->|<\?.*?\?>", re.DOTALL)  # exact, as lxml escapes "<" in text


class RdfXmlNormalizer:
    """Yields the normalised XML of a file in blocks. Raises `SyntaxError` for invalid input.

    With `per_element`, each block is one top-level element, and `line` is its first line in the file.
    """

    def __init__(self, file: InputFile, base: str, *, per_element: bool = False) -> None:
        self._file = file
        self._base = base
        self._per_element = per_element
        self.line: int | None = None

    def __iter__(self) -> Iterator[bytes]:
        header = read_root_element(self._file)
        if not is_rdf(header):
            kind = detect_other_graph_format(header) or f"XML with the root <{etree.QName(header).localname}>"
            raise KgstoreError(f"{self._file} is {kind}, not RDF/XML. {SUPPORTED_FORMATS_HINT}")
        parser = _create_parser(tag=header.tag)
        root = None
        is_open = False
        for _ in _feed_incrementally(parser, self._file):
            for _, element in parser.read_events():
                root = element if root is None else root
            # The parser may still be inside the last child.
            if root is not None and root.tag == _RDF + "RDF" and len(root) > 1:
                if not is_open:
                    yield self._serialize_start_tag(root)
                is_open = True
                yield from self._pop_children(root, len(root) - 1)
        root = _close_parser(parser)
        if root.tag != _RDF + "RDF":
            self.line = root.sourceline
            yield _rewrite_node(root, self._base)
        elif len(root):
            if not is_open:
                yield self._serialize_start_tag(root)
            yield from self._pop_children(root, len(root))
            yield f"</{root.prefix}:RDF>".encode() if root.prefix else b"</RDF>"

    def _serialize_start_tag(self, root: Any) -> bytes:
        self.line = root.sourceline
        self._base = _resolve_base(root, self._base)
        _rewrite_attributes(root)
        text = _serialize_element(root)
        return text[: text.index(b">") + 1]

    def _pop_children(self, root: Any, count: int) -> Iterator[bytes]:
        """Yield the first `count` children as text, and remove them from the tree to bound memory."""
        root.insert(count, etree.Entity(_SPLIT_MARKER))  # parsed text never serialises to this marker
        text = _serialize_element(root)
        text = text[text.index(b">") + 1 : text.rindex(f"&{_SPLIT_MARKER};".encode())]
        if self._per_element or _needs_rewriting(text):
            yield from self._rewrite_children(root, count)
        else:
            yield _COMMENT.sub(b"", text)
        root.text = None
        del root[: count + 1]

    def _rewrite_children(self, root: Any, count: int) -> Iterator[bytes]:
        yield _canonicalize_text(root.text).encode()
        for child in root[:count]:
            self.line = child.sourceline
            yield _rewrite_node(child, self._base) + _canonicalize_text(child.tail).encode()


def read_root_element(file: InputFile) -> Any:
    """Return the root element of `file`. Its content is only partly parsed."""
    parser = _create_parser()
    for _ in _feed_incrementally(parser, file):
        for _, element in parser.read_events():
            return element
    return _close_parser(parser)


def is_rdf(root: Any) -> bool:
    """Whether a document with this `root` is RDF/XML, where a single node needs no `rdf:RDF` parent."""
    if any(name.startswith(_RDF) for name in (root.tag, *root.attrib)):
        return True
    namespace = etree.QName(root).namespace or ""
    if detect_other_graph_format(root) or namespace.startswith("http://www.w3.org/"):  # XHTML, SPARQL results
        return False
    return namespace.endswith("#") or (namespace.endswith("/") and RDF in root.nsmap.values())


def detect_other_graph_format(root: Any) -> str | None:
    name = etree.QName(root)
    if name.localname == "Ontology" and name.namespace != OWL:
        return None
    return _OTHER_GRAPH_FORMATS.get(name.localname)


def _create_parser(tag: str | None = None) -> Any:
    return etree.XMLPullParser(
        events=("start",),
        tag=tag,
        resolve_entities="internal",
        no_network=True,
        collect_ids=False,
        huge_tree=etree.LIBXML_VERSION >= (2, 11),  # older versions would also lift the entity limit
        recover=True,  # allows IRIs as namespaces; `_check_errors` raises every other error
    )


def _feed_incrementally(parser: Any, file: InputFile) -> Iterator[None]:
    """Feed `file` to `parser`, and yield after each chunk."""
    for block in file.iter_blocks():
        for start in range(0, len(block), _FEED_BYTES):
            try:
                parser.feed(block[start : start + _FEED_BYTES])
            finally:
                _check_errors(parser)
            yield


def _close_parser(parser: Any) -> Any:
    try:
        root = parser.close()
    finally:
        _check_errors(parser)
    if root is None:
        raise create_syntax_error("not well-formed XML (there is no root element)", 1)
    return root


def _check_errors(parser: Any) -> None:
    for error in parser.feed_error_log.filter_from_errors():
        reason = error.message.strip().partition(", see xml")[0].partition(", try XML_")[0]
        if "amplification" in reason:
            raise create_syntax_error("the expansion of XML entities exceeds the limit", error.line)
        if error.type_name != "WAR_NS_URI":
            raise create_syntax_error(f"not well-formed XML ({reason.rstrip('.')})", error.line)


def _serialize_element(element: Any) -> bytes:
    text: bytes = etree.tostring(element, encoding="UTF-8", with_tail=False)
    return text


def _needs_rewriting(text: bytes) -> bool:
    matches = pl.Series([text.decode()]).str.extract_all(_REWRITE_TRIGGER).item()  # faster than `re`
    return not set(matches) <= {':parseType="Resource"', ':parseType="Collection"'}


def _rewrite_node(node_element: Any, base: str) -> bytes:
    """Serialise `node_element`, rewriting the constructs that Oxigraph misreads."""
    pending = [(node_element, base)]
    while pending:
        element, base = pending.pop()
        if isinstance(element.tag, str) and element.attrib:
            base = _resolve_base(element, base)
            _rewrite_attributes(element)
        pending.extend((child, base) for child in element)
    return _COMMENT.sub(b"", _serialize_element(node_element))


def _resolve_base(element: Any, outer_base: str) -> str:
    """Make the `xml:base` of `element` absolute, and return the base in effect within it."""
    if (base := element.get(_XML + "base")) is None:
        return outer_base
    if ":" not in base.partition("/")[0]:
        base = urljoin(outer_base, base)
        element.set(_XML + "base", base)
    return str(base)


def _rewrite_attributes(element: Any) -> None:
    attributes = element.attrib
    for name in _UNQUALIFIED_ATTRIBUTES:
        if name in attributes:
            attributes[_RDF + name] = attributes.pop(name)
    if attributes.get(_RDF + "datatype") == RDF + "langString" and element.xpath(_LANGUAGE_XPATH):
        del attributes[_RDF + "datatype"]
    if attributes.get(_RDF + "parseType") not in (None, "Resource", "Collection"):
        _convert_to_xml_literal(element)
    if attributes.get(_XML + "lang") == "":
        attributes[_XML + "lang"] = NO_LANGUAGE
    if _RDF + "type" in attributes and _is_property(element) and not _has_object_attribute(attributes):
        attributes[_RDF + "nodeID"] = "n" + uuid4().hex


def _is_property(element: Any) -> bool:
    """Whether `element` is a property. Nodes and properties alternate, except in `parseType="Resource"`."""
    is_property = False
    for ancestor in element.iterancestors():
        if ancestor.tag != _RDF + "RDF" and ancestor.get(_RDF + "parseType") != "Resource":
            is_property = not is_property
    return is_property


def _has_object_attribute(attributes: Iterable[str]) -> bool:
    return any(name in (_RDF + "resource", _RDF + "nodeID") for name in attributes)


def _convert_to_xml_literal(element: Any) -> None:
    """Replace the content of `element` by its exclusive canonical XML, typed as rdf:XMLLiteral."""
    other_attributes = set(element.attrib) - {_RDF + "parseType", _RDF + "ID"}
    if any(not name.startswith(_XML) for name in other_attributes):
        raise create_syntax_error("an XML literal may have no RDF attribute but rdf:ID", element.sourceline)
    parts = [_canonicalize_text(element.text)]
    for child in element:
        parts += [_canonicalize_node(child), _canonicalize_text(child.tail)]
    del element[:], element.attrib[_RDF + "parseType"]
    element.text = "".join(parts)
    element.set(_RDF + "datatype", RDF + "XMLLiteral")


def _canonicalize_text(text: str | None) -> str:
    return escape(text or "", quote=False).replace("\r", "&#xD;")


def _canonicalize_node(node: Any) -> str:
    if not isinstance(node.tag, str):
        return _serialize_element(node).decode()
    # Parse it as a separate document: lxml adds a spurious xmlns="" when it canonicalises a subtree.
    parser = _create_parser()
    parser.feed(_serialize_element(node))
    document = _close_parser(parser)
    etree.cleanup_namespaces(document)
    try:
        text: bytes = etree.tostring(document, method="c14n", exclusive=True, with_comments=True)
    except etree.C14NError:  # canonical XML is undefined for a namespace that is a relative URI
        text = _serialize_element(document)
    return text.decode()
