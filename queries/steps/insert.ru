# Adds the listed triples, in a step of add or substitute. kgstore fills the VALUES block.
PREFIX kg: <urn:kgstore:>

WITH kg:scratch INSERT { ?s ?p ?o } WHERE {
  VALUES (?s ?p ?o) { }
}
