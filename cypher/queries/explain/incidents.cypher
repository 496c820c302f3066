MATCH (e:Entity {<<our dataset>>: $dataset, <<our entityId>>: $entityId})
RETURN e.<<our anomalyScore>> AS anomalyScore,
       e:Domain|User|Machine AND EXISTS { (e)-[record]-() WHERE record.recordHash IS NOT NULL } AS isContext,
       COLLECT {
  MATCH (e)<-[:INVOLVES]-(i:Incident {dataset: $dataset})
  RETURN i {
    .incidentId, .entityId, .status, .score, .reasons, techniques: coalesce(i.techniques, []),
    start: toString(i.start), end: toString(i.end),
    after: COLLECT { MATCH (earlier)-[:LED_TO]->(i) WHERE earlier.entityId <> i.entityId RETURN earlier.entityId },
    before: COLLECT { MATCH (i)-[:LED_TO]->(later) WHERE later.entityId <> i.entityId RETURN later.entityId }
  } ORDER BY i.entityId <> $entityId, i.start LIMIT 50
} AS incidents
