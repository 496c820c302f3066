// Mirrors the entities' labels as relationships, for browsing.
OPTIONAL MATCH (d:Dataset {name: $dataset})  // which a first load creates last
UNWIND $keys AS key
MATCH (e:Entity {dataset: $dataset, entityId: key})
CALL (e) {
  MATCH (e)-[stale:CLASSIFIED_AS]->(t:ThreatType)
  WHERE t.name <> coalesce(e.label, '')
  DELETE stale
}
WITH d, e
WHERE NOT toLower(toString(e.label)) IN coalesce(d.benignLabels + d.unknownLabels, ['benign'])
MERGE (t:ThreatType {dataset: $dataset, name: e.label})
MERGE (e)-[:CLASSIFIED_AS]->(t)
