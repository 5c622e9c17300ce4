# The control of superclass.ru: the same match, but the individuals get the superclass's substitute.
# ?type is rdf:type, or a predicate that acts as it.
PREFIX kg: <urn:kgstore:>
PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>

WITH kg:scratch
DELETE { ?individual ?type ?class }
INSERT { ?individual ?type ?standIn }
WHERE {
  VALUES (?individual ?type) { }
  ?individual ?type ?class .
  GRAPH kg:schema { ?class rdfs:subClassOf ?parent . ?parent kg:standIn ?standIn }
}
