MATCH (d:Dataset {name: $name})
RETURN properties(d) AS properties
