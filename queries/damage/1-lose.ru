# Deletes a fraction of the triples, most remote first, so that the remainder stays connected.
PREFIX kg: <urn:kgstore:>

DELETE { ?s ?p ?o }
WHERE {
  ?s ?p ?o .
  FILTER(kg:remoteness(?s, ?p, ?o) > 1 - kg:fraction())
}
