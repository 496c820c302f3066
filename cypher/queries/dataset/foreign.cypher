MATCH (e:Entity {dataset: $name})
RETURN 1 LIMIT 1
