# Runs before the first step of schema or property: loads the part of the hierarchy that the graph needs.
#   TERM rdfs:subClassOf PARENT   one direct parent for each term in the graph (or rdfs:subPropertyOf)
#   PARENT kg:standIn TERM        the control's substitute for that parent
PREFIX kg: <urn:kgstore:>
PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>

INSERT { GRAPH kg:schema { ?s ?p ?o } } WHERE {
  VALUES (?s ?p ?o) { }
}
