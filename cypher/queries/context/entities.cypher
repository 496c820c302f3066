// A mention is [id, importId]. The entityId is the id, or `Kind:id` where another kind holds that.
UNWIND $mentions AS mention
WITH mention[0] AS id, mention[1] AS importId
OPTIONAL MATCH (bare:Entity {dataset: $dataset, entityId: id})
OPTIONAL MATCH (spelled:Entity {dataset: $dataset, entityId: $kind + ':' + id})
WITH id, importId, bare, spelled,
     spelled IS NOT NULL OR coalesce(NOT (bare:<<kind>> OR $kind = 'Host' AND bare:Sender|Receiver), false)
       AS isSpelled
WITH id, importId, CASE WHEN isSpelled THEN $kind + ':' + id ELSE id END AS key,
     CASE WHEN isSpelled THEN spelled ELSE bare END IS NULL AS isNew
FOREACH (_ IN CASE WHEN isNew THEN [1] END |
  CREATE (:Entity:<<kind>> {dataset: $dataset, entityId: key, importId: importId}))
RETURN collect(id) AS ids, collect(key) AS keys, sum(toInteger(isNew)) AS created
