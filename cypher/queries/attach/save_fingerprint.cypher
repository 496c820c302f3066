MATCH (d:Dataset {name: $dataset})
SET d.fingerprint = $fingerprint
