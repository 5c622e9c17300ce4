# One step of class-distance: moves every instance of a class to a class farther from the original one.
# ?type is rdf:type, or a predicate that acts as it.
PREFIX kg: <urn:kgstore:>

WITH kg:scratch
DELETE { ?individual ?type ?class }
INSERT { ?individual ?type ?fartherClass }
WHERE {
  VALUES (?type ?class ?fartherClass) { }
  ?individual ?type ?class .
}
