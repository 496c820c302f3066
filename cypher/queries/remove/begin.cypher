MATCH (d:Dataset {name: $dataset})
SET d.dropping = true
