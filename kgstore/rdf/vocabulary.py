"""Constants for the namespaces and IRIs that kgstore interprets."""

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
OWL = "http://www.w3.org/2002/07/owl#"
XSD = "http://www.w3.org/2001/XMLSchema#"
SKOS = "http://www.w3.org/2004/02/skos/core#"
WD = "http://www.wikidata.org/entity/"
WDT = "http://www.wikidata.org/prop/direct/"
KG = "urn:kgstore:"

BUILT_IN = (RDF, RDFS, OWL, XSD)

TYPE = RDF + "type"
LABEL = RDFS + "label"
SUBCLASS = RDFS + "subClassOf"
SUBPROPERTY = RDFS + "subPropertyOf"
BROADER = SKOS + "broader"
NARROWER = SKOS + "narrower"
EQUIVALENT_CLASS = OWL + "equivalentClass"
EQUIVALENT_PROPERTY = OWL + "equivalentProperty"
SAME_AS = OWL + "sameAs"
INVERSE = OWL + "inverseOf"
INTERSECTION = OWL + "intersectionOf"
UNION = OWL + "unionOf"
DISJOINT_UNION = OWL + "disjointUnionOf"
IMPORTS = OWL + "imports"
FIRST = RDF + "first"
REST = RDF + "rest"
NIL = RDF + "nil"

CLASS_KINDS = (OWL + "Class", RDFS + "Class")
PROPERTY_KINDS = (OWL + "ObjectProperty", OWL + "DatatypeProperty", RDF + "Property")

SCHEMA_GRAPH = KG + "schema"
IMPORTS_GRAPH = KG + "imports"
BLANK = KG + "blank:"
ACTS_AS = KG + "actsAs"
"""Links a predicate to the standard one that it is interpreted as, such as `rdf:type`."""
INVERSE_OF = KG + "inverse-of:"
"""The IRI prefix for a property's inverse, if the schema declares none."""
DISPUTED = KG + "disputed:"
"""The IRI prefix for the common parent of terms that are equivalent in only some versions of a graph."""

PREFIXES = {
    "rdf": RDF,
    "rdfs": RDFS,
    "owl": OWL,
    "xsd": XSD,
    "skos": SKOS,
    "dcterms": "http://purl.org/dc/terms/",
    "foaf": "http://xmlns.com/foaf/0.1/",
    "wd": WD,
    "wdt": WDT,
    "kg": KG,
}
