# One step of entity or equivalent: renames terms as subject, as predicate and as object.
# kgstore fills the three VALUES blocks with the terms in that position; an empty block changes nothing.
PREFIX kg: <urn:kgstore:>

WITH kg:scratch DELETE { ?old ?p ?o } INSERT { ?new ?p ?o } WHERE {
  VALUES (?old ?new) { }
  ?old ?p ?o
} ;
WITH kg:scratch DELETE { ?s ?old ?o } INSERT { ?s ?new ?o } WHERE {
  VALUES (?old ?new) { }
  ?s ?old ?o
} ;
WITH kg:scratch DELETE { ?s ?p ?old } INSERT { ?s ?p ?new } WHERE {
  VALUES (?old ?new) { }
  ?s ?p ?old
}
