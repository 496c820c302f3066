MERGE (d:Dataset {name: $name})
SET d += $properties
