# Replaces a fraction of the classes and concepts by a parent that the hierarchy declares.
PREFIX kg: <urn:kgstore:>

DELETE { ?s ?p ?term }
INSERT { ?s ?p ?parent }
WHERE {
  ?s ?p ?term .
  BIND(kg:parent(?term) AS ?parent)
  FILTER(BOUND(?parent) && kg:random(?s, ?p, ?term) < kg:fraction())
}
