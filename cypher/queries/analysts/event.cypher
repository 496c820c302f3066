// The subject of a verdict, by its eventId.
WITH COLLECT {
  MATCH (source:Entity {<<our dataset>>: $dataset})-[e:<<types|>>]->() WHERE $eventId = id
  RETURN {key: id, elementId: elementId(e), relabel: source.<<our entityId>>}
} AS events
CALL () {
$present
}
RETURN events[0] AS subject, time AS present, CASE
  WHEN size(events) <> 1 THEN size(events) + ' events of dataset ' + $dataset + ' have the id ' + id + '.'
END AS refusal
