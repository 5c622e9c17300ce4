"""Find the duplicates, clusters and outliers in a collection of graphs."""
