"""Graphwarden finds threats and fraud in Neo4j graphs."""
