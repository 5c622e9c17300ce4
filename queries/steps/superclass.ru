# One step of schema: replaces each class of the listed individuals by its direct superclass.
# The pattern is matched before anything changes, so an individual moves up one level only.
# ?type is rdf:type, or a predicate that acts as it.
PREFIX kg: <urn:kgstore:>
PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>

WITH kg:scratch
DELETE { ?individual ?type ?class }
INSERT { ?individual ?type ?parent }
WHERE {
  VALUES (?individual ?type) { }
  ?individual ?type ?class .
  GRAPH kg:schema { ?class rdfs:subClassOf ?parent }
}
