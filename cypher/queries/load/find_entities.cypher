UNWIND $keys AS key
OPTIONAL MATCH (e:Entity {dataset: $dataset, entityId: key})
RETURN collect(coalesce(id(e), -1)) AS ids
