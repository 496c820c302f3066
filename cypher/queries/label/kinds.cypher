UNWIND $keys AS key
MATCH (e:Entity {dataset: $dataset, entityId: key})
RETURN key, [kind IN $kinds WHERE kind IN labels(e)][0] AS kind
