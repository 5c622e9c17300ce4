# One step of property: replaces the predicate of the listed triples by its direct super-property.
# The pattern is matched before anything changes, so a triple moves up one level only.
PREFIX kg: <urn:kgstore:>
PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>

WITH kg:scratch
DELETE { ?s ?property ?o }
INSERT { ?s ?parent ?o }
WHERE {
  VALUES (?s ?property ?o) { }
  ?s ?property ?o .
  GRAPH kg:schema { ?property rdfs:subPropertyOf ?parent }
}
