# Adds the types that the schema entails, one level higher at each step. Shows how to read the schema.
PREFIX kg: <urn:kgstore:>
PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>

INSERT { ?individual a ?parent }
WHERE {
  ?individual a ?class .
  GRAPH kg:schema { ?class rdfs:subClassOf ?parent }
}
