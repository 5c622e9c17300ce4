# Changes every number by another 1% at each step. The seed decides whether it goes up or down.
PREFIX kg: <urn:kgstore:>

DELETE { ?s ?p ?number }
INSERT { ?s ?p ?moved }
WHERE {
  ?s ?p ?number .
  FILTER(isNumeric(?number))
  BIND(?number * IF(kg:random(?s, ?p) < 0.5, 0.99e0, 1.01e0) AS ?moved)
}
