# Inserts the subgraphs of other graphs that kgstore sampled for this copy.
PREFIX kg: <urn:kgstore:>

INSERT { ?s ?p ?o }
WHERE { GRAPH kg:borrowed { ?s ?p ?o } }
