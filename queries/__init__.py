"""All SPARQL that kgstore runs, and example perturbations."""
