"""GDS projections and algorithms, as scripts that also run unchanged in cypher-shell."""
