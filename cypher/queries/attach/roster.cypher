// Internal ids mean nothing in a copy of the database, which has another id.
MATCH (d:Dataset {name: $dataset})
CALL db.info() YIELD id
WITH d WHERE d.rosterDatabase = id
RETURN d.roster AS roster
