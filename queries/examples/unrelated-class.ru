# The control of superclass.ru: the same individuals get a class that is not in the schema.
PREFIX kg: <urn:kgstore:>

DELETE { ?individual a ?class }
INSERT { ?individual a ?unrelated }
WHERE {
  ?individual a ?class .
  FILTER(FLOOR(kg:random(?individual) * kg:step() / kg:fraction()) + 1 = kg:step())
  BIND(kg:fresh(kg:superclass(?class)) AS ?unrelated)
  FILTER(BOUND(?unrelated))
}
