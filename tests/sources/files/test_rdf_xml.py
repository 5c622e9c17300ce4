"""Compares parsed RDF/XML with the triples that its specification defines."""

import pyoxigraph as ox
import pytest
from sources.files.helpers import RDF_START_TAG, read_objects
from support import EX, PREFIXES

import kgstore
from kgstore import KgstoreError
from kgstore.sources.files import rdf_xml


@pytest.mark.parametrize("encoding", ["ISO-8859-1", "UTF-16", "windows-1252", "US-ASCII", "Shift_JIS"])
def test_declared_encoding_is_used(write_file, encoding):
    text = f"""<?xml version='1.0' encoding='{encoding}'?><!-- § -->
        <!DOCTYPE rdf:RDF [ <!ENTITY site 'http://example.org'> <!ENTITY ex '&site;/'> ]>
        {RDF_START_TAG}<rdf:Description rdf:about="&ex;a"><p>café §</p></rdf:Description></rdf:RDF>"""
    if encoding == "US-ASCII":
        text = text.replace("<!-- § -->", "")
    path = write_file("a.owl", text.encode(encoding, "xmlcharrefreplace"))
    assert kgstore.open(path).match().rows() == [(f"<{EX}a>", f"<{EX}p>", '"café §"')]


def write_description(write_file, properties):
    return write_file(
        "a.rdf", f'{RDF_START_TAG}<rdf:Description rdf:about="a:a">{properties}</rdf:Description></rdf:RDF>'
    )


@pytest.mark.parametrize(
    ("properties", "expected"),
    [
        ("<p>1 <![CDATA[< 2]]> <!-- so -->&amp; <?pi x?>3</p>", '"1 < 2 & 3"'),
        ("<p>a&#13;\r\nb</p>", '"a\\r\\nb"'),
        ("<p> </p>", '" "'),
        ('<p xml:lang="nl" rdf:datatype="{rdf}langString">ja</p>', '"ja"@nl'),
        ('<p xml:lang="">yes</p>', '"yes"'),
        ('<p xml:base="http://b/c/" resource="d"/>', "<http://b/c/d>"),
        ('<p xml:base="c/" rdf:resource="d"/>', f"<{EX}c/d>"),
        ('<é:p xmlns:é="http://b/é#">x</é:p>', '"x"'),
    ],
)
def test_property_value_is_parsed(write_file, properties, expected):
    path = write_description(write_file, properties.format(rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"))
    assert read_objects(path, base=EX) == [expected]


@pytest.mark.parametrize(
    ("content", "canonical"),
    [
        ("", ""),
        ("<hr/>", f'<hr xmlns="{EX}"></hr>'),
        ("<i><b><u/></b></i>", f'<i xmlns="{EX}"><b><u></u></b></i>'),
        ("a &gt; <![CDATA[<]]><!--c-->'\"", "a &gt; &lt;<!--c-->'\""),
        ("<x:b xmlns:x='a:x' xmlns:y='a:y' z='1' a='2'/>.", '<x:b xmlns:x="a:x" a="2" z="1"></x:b>.'),
    ],
)
@pytest.mark.parametrize("parse_type", ["Literal", "Rest"])
def test_xml_literals_are_canonical(write_file, parse_type, content, canonical):
    xml_literal = ox.NamedNode("http://www.w3.org/1999/02/22-rdf-syntax-ns#XMLLiteral")
    path = write_description(write_file, f'<p rdf:parseType="{parse_type}">{content}</p>')
    assert read_objects(path) == [str(ox.Literal(canonical, datatype=xml_literal))]


@pytest.mark.parametrize("chunk_size", [7, 150, 10**6])
def test_triples_are_independent_of_chunk_size(write_file, monkeypatch, chunk_size):
    monkeypatch.setattr(rdf_xml, "_FEED_BYTES", chunk_size)
    xml = f"""{RDF_START_TAG[:-1]} xml:lang="en" xml:base="{EX}"><!-- first -->
        <Thing rdf:about="a" name="A"><p rdf:nodeID="n"/><q xml:lang="">plain</q></Thing> <?skip?>
        <rdf:Description rdf:nodeID="n"><p>in<!-- -->side</p></rdf:Description>
        <Thing rdf:about="b"><p rdf:type="Kind"/><q rdf:parseType="Resource"><p rdf:type="Sort"/></q></Thing>
        <Thing rdf:about="c"><p rdf:parseType="Collection"><Thing rdf:about="a"/></p></Thing>
    </rdf:RDF>""".replace(" name=", f' xmlns:e="{EX}" e:name=')
    turtle = """:a a :Thing ; :name "A"@en ; :p [ :p "inside"@en ] ; :q "plain" .
        :b a :Thing ; :p [ a :Kind ] ; :q [ :p [ a :Sort ] ] . :c a :Thing ; :p ( :a ) ."""
    actual, expected = (
        kgstore.open(path).split(root_class="Thing", depth="all").triples().rows()
        for path in (write_file("a.rdf", xml), write_file("a.ttl", PREFIXES + turtle))
    )
    assert actual == expected


def test_single_node_needs_no_rdf_root(write_file):
    assert read_objects(write_file("a.rdf", '<Song xmlns="a:b#"><key>C</key></Song>')) == [
        '"C"',
        "<a:b#Song>",
    ]


@pytest.mark.parametrize(
    "text",
    [
        '<html xmlns="http://www.w3.org/1999/xhtml"><head/></html>',
        '<sparql xmlns="http://www.w3.org/2005/sparql-results#"><head/></sparql>',
        '<feed xmlns="http://example.org/feed/"><title>x</title></feed>',
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns"><graph/></graphml>',
    ],
)
@pytest.mark.parametrize("lenient", [False, True])
def test_non_rdf_xml_raises(write_file, text, lenient):
    with pytest.raises(KgstoreError, match=r"a\.xml.*RDF/XML.*Turtle"):
        kgstore.open(write_file("a.xml", text), lenient=lenient)


def test_external_entity_is_rejected(write_file):
    doctype = f'<!DOCTYPE r [<!ENTITY e SYSTEM "{write_file("other.txt", "private").as_uri()}">]>'
    with pytest.raises(KgstoreError, match="Entity 'e'"):
        kgstore.open(
            write_file(
                "a.rdf", f'{doctype}{RDF_START_TAG}<Thing rdf:about="a:a"><p>&e;</p></Thing></rdf:RDF>'
            )
        )
