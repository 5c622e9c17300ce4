# Removes all types from a growing share of the individuals.
PREFIX kg: <urn:kgstore:>

DELETE { ?individual a ?class }
WHERE {
  ?individual a ?class .
  FILTER(kg:random(?individual) < kg:fraction())
}
