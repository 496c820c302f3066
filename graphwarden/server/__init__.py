"""The embedded server: Neo4j Community with GDS and Browser, run as a separate program."""
