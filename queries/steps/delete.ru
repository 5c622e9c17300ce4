# Removes the listed triples, in a step of delete or substitute. kgstore fills the VALUES block.
PREFIX kg: <urn:kgstore:>

WITH kg:scratch DELETE { ?s ?p ?o } WHERE {
  VALUES (?s ?p ?o) { }
}
