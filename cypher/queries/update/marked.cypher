MATCH (e:<<mark>> {dataset: $dataset})
WITH e LIMIT $size
RETURN collect(e.entityId) AS keys
