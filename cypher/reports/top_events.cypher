// The flagged events that nobody has judged yet, the greatest expected loss first, with their reasons.
// Needs: events
// If empty: No flagged event is undecided.
// :param {dataset: 'demo', limit: 25}
MATCH (d:Dataset {name: $dataset})
CALL (d) {
  MATCH (source:Entity {dataset: $dataset}) WHERE source.flaggedEvents IS NOT NULL
  MATCH (source)-[event]->(target)
  WHERE event.reasons IS NOT NULL AND event.predictedType <> 'benign'
    AND type(event) IN d.eventTypes AND coalesce(event.eventVerdict, 'unknown') = 'unknown'
  // Neo4j reuses element ids, so these tell an event from a later one in its place.
  WITH *, [source.entityId, target.entityId, event[coalesce(d.timeProperty, '')],
    [role IN coalesce(d.roles, []) WHERE role STARTS WITH 'amount=' AND event[substring(role, 7)] IS NOT NULL
      | event[substring(role, 7)]][0]] AS checks
  RETURN event, source, target, coalesce(
    [key IN ['eventId'] + coalesce(d.keyColumns, []) WHERE event[key] IS NOT NULL | toString(event[key])][0],
    event.importId + ':' + event.row,
    reduce(text = elementId(event), check IN checks | text + coalesce('/' + toStringOrNull(check), ''))
  ) AS eventId
  UNION ALL
  // Where transactions are nodes, the payer is the party that points to one.
  UNWIND d.transactionKinds AS kind
  MATCH (event:Flagged {dataset: $dataset})
  WHERE kind IN labels(event) AND coalesce(event.verdict, 'unknown') = 'unknown'
  WITH d, event, COLLECT {
    MATCH (event)-[link]-(party:Entity) WHERE type(link) IN d.eventTypes
      AND none(named IN coalesce(d.identifierKinds, []) WHERE named IN labels(party))
    RETURN party ORDER BY startNode(link) = event,
      [place IN range(0, size(d.eventTypes)) WHERE d.eventTypes[place] = type(link)]
  } AS parties
  RETURN event, parties[0] AS source, parties[1] AS target, event.entityId AS eventId
}
// A label that has changed since the event was flagged decides it.
WITH *, toStringOrNull(event[coalesce(d.labelProperty, '')]) AS label
WHERE toLower(coalesce(label, 'unknown')) IN coalesce(d.unknownLabels, ['unknown'])
   OR label = event.provisionalLabel
WITH * ORDER BY coalesce(event.expectedLoss, event.threatScore) DESC, eventId LIMIT $limit
RETURN eventId, event.threatScore AS threatScore, event.expectedLoss AS expectedLoss,
       [role IN coalesce(d.roles, []) WHERE role STARTS WITH 'amount=' AND event[substring(role, 7)] IS NOT NULL
         | event[substring(role, 7)]][0] AS amount,
       source.entityId AS source, target.entityId AS target, event.reasons AS reasons,
       event[coalesce(d.timeProperty, '')] AS time, event.predictedType AS predictedType;
