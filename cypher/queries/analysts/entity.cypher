// The subject of a verdict, by its entityId.
OPTIONAL MATCH (e:Entity {<<our dataset>>: $dataset, <<our entityId>>: id})
CALL () {
$present
}
RETURN {key: id, relabel: id} AS subject, time AS present, CASE
  WHEN e IS NULL THEN 'Dataset ' + $dataset + ' has no entity ' + id + '.'
  WHEN e:Identifier AND e.importId IS NOT NULL THEN id + ' is an identifier. Judge its users.'
END AS refusal
