// Mirrors the entities' labels as relationships, for browsing.
UNWIND $keys AS key
MATCH (e:Entity {dataset: $dataset, entityId: key})
CALL (e) {
  MATCH (e)-[stale:CLASSIFIED_AS]->(t:ThreatType)
  WHERE t.name <> coalesce(e.label, '')
  DELETE stale
}
WITH e WHERE e.label <> 'benign'
MERGE (t:ThreatType {dataset: $dataset, name: e.label})
MERGE (e)-[:CLASSIFIED_AS]->(t)
