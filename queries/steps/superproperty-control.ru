# The control of superproperty.ru: the same match, but the triples get the super-property's substitute.
PREFIX kg: <urn:kgstore:>
PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>

WITH kg:scratch
DELETE { ?s ?property ?o }
INSERT { ?s ?standIn ?o }
WHERE {
  VALUES (?s ?property ?o) { }
  ?s ?property ?o .
  GRAPH kg:schema { ?property rdfs:subPropertyOf ?parent . ?parent kg:standIn ?standIn }
}
