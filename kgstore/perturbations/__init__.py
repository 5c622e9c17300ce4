"""Built-in and scripted perturbations, and the series of graph versions that they generate."""
