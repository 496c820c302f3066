MATCH (e:Entity {dataset: $dataset})
WHERE e.entityId ENDS WITH '.0' AND e.entityId =~ '-?[0-9]+[.]0'
  AND NOT EXISTS { (:Entity {dataset: $dataset, entityId: left(e.entityId, size(e.entityId) - 2)}) }
RETURN collect(e.entityId) AS keys
