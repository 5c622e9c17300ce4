# Gives a growing share of the individuals their direct superclass. unrelated-class.ru is its control.
PREFIX kg: <urn:kgstore:>

DELETE { ?individual a ?class }
INSERT { ?individual a ?parent }
WHERE {
  ?individual a ?class .
  # Each individual is changed in one step only, so it moves up one level.
  FILTER(FLOOR(kg:random(?individual) * kg:step() / kg:fraction()) + 1 = kg:step())
  BIND(kg:superclass(?class) AS ?parent)
  FILTER(BOUND(?parent))
}
