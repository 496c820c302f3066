MATCH (d:Dataset {name: $dataset})
CALL db.info() YIELD id
SET d.roster = $roster, d.rosterDatabase = id
