MATCH (e:Entity {dataset: $dataset}) WHERE e.label IS NULL
RETURN e.entityId AS entityId, e:Flagged AS flagged
