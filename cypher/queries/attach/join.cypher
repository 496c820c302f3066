UNWIND range(0, size($ids) - 1) AS i
MATCH (n:<<labels|>>) WHERE id(n) = $ids[i] AND elementId(n) = $elementIds[i]
WITH n, i, CASE WHEN n:Entity THEN true END AS wasEntity
SET n:Entity, n += {
  <<our dataset>>: $dataset, <<our entityId>>: $keys[i], <<our wasEntity>>: wasEntity
}
