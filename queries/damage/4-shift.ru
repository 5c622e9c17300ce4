# Replaces each number and time by a nearby value, and rewrites and misspells each string unique to the graph.
PREFIX kg: <urn:kgstore:>

DELETE { ?s ?p ?literal }
INSERT { ?s ?p ?shifted }
WHERE {
  { ?s ?p ?literal FILTER(isLiteral(?literal)) }
  BIND(kg:shifted(?s, ?p, ?literal) AS ?shifted)
  FILTER(BOUND(?shifted))
}
