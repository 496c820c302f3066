// Whether an entityId is wrong, lost or held twice, or a node with one of $keys has not got it.
MATCH (n:Entity|<<labels|>>) WHERE (n.importId IS NULL OR NOT EXISTS {
  (d:Dataset {name: n.dataset}) WHERE NOT coalesce(d.attached, false)
})
WITH n, [kind IN $kinds WHERE kind IN labels(n)][0] AS kind, n.<<our entityId>> AS entityId,
     coalesce(n.<<our dataset>> = $dataset, false) AS isMarked
WHERE isMarked OR kind IS NOT NULL
WITH *, left(toStringOrNull(n[$keyProperties[kind]]), $longestKey) AS key
WITH *, [key, kind + ':' + key] AS spellings
WITH CASE WHEN isMarked THEN entityId END AS entityId, CASE
  WHEN isMarked AND (kind IS NULL OR entityId IS NULL OR NOT n:Entity) THEN true
  WHEN isMarked AND entityId IN spellings THEN false
  WHEN isMarked AND entityId <> elementId(n) THEN true
  WHEN NOT isMarked AND (n:Entity OR $keys IS NULL) THEN true
  // It is new, or its key was another node's too.
  ELSE key IS NOT NULL AND any(spelling IN spellings WHERE $keys IS NULL OR spelling IN $keys)
END AS isOutdated
RETURN count(CASE WHEN isOutdated THEN 1 END) > 0
  OR count(entityId) > count(DISTINCT entityId) AS outdated
