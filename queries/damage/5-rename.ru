# Assigns a new IRI to each individual and defined class unique to the graph. It also runs after a user's damage script.
PREFIX kg: <urn:kgstore:>

DELETE { ?s ?p ?o }
INSERT { ?newS ?p ?newO }
WHERE {
  ?s ?p ?o .
  BIND(COALESCE(kg:newName(?s), ?s) AS ?newS)
  BIND(COALESCE(kg:newName(?o), ?o) AS ?newO)
}
