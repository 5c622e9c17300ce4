# Drops one graph of a persisted split that is being replaced. kgstore fills in the graph.
DROP SILENT GRAPH $graph
