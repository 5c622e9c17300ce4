# Reverses a growing share of the links. To reverse one property only, put its IRI in place of ?p.
PREFIX kg: <urn:kgstore:>
PREFIX rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#>

DELETE { ?s ?p ?o }
INSERT { ?o ?p ?s }
WHERE {
  ?s ?p ?o .
  FILTER(isIRI(?o) && ?p != rdf:type)
  # Both directions of a link get the same random number, which picks the one step that reverses it.
  BIND(IF(STR(?s) < STR(?o), kg:random(?s, ?p, ?o), kg:random(?o, ?p, ?s)) AS ?draw)
  FILTER(FLOOR(?draw * kg:step() / kg:fraction()) + 1 = kg:step())
}
