"""Using a graph that is already in Neo4j as a dataset, without copying it."""
