// Where two kinds' keys clash, the entityId has the kind before the key.
MATCH (e:Entity {<<our dataset>>: $dataset})
UNWIND [kind IN $kinds WHERE kind IN labels(e)] AS kind
WITH e, kind, e.<<our entityId>> AS entityId
UNWIND [entityId] + CASE WHEN entityId STARTS WITH kind + ':'
  THEN [substring(entityId, size(kind) + 1)] ELSE [] END AS key
WITH e, entityId, key WHERE key IN $keys
RETURN DISTINCT key, id(e) AS id, entityId, <<columns>>.time AS time
