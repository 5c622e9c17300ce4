# Drops a growing share of the triples whose object is a literal.
PREFIX kg: <urn:kgstore:>

DELETE { ?s ?p ?value }
WHERE {
  ?s ?p ?value .
  FILTER(isLiteral(?value))
  FILTER(kg:random(?s, ?p, ?value) < kg:fraction())
}
