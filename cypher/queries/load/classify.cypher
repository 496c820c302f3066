// Mirrors the entities' labels as :Threat and as relationships, for browsing.
OPTIONAL MATCH (d:Dataset {name: $dataset})  // which a first load creates last
UNWIND $keys AS key
MATCH (e:Entity {dataset: $dataset, entityId: key})
CALL (e) {
  MATCH (e)-[stale:CLASSIFIED_AS]->(t:ThreatType)
  WHERE t.name <> coalesce(e.label, '')
  DELETE stale
}
WITH e, coalesce(d.marksThreats, true) AS marks, coalesce(
  NOT toLower(toString(e.label)) IN coalesce(d.benignLabels + d.unknownLabels, ['benign']), false
) AS isThreat
FOREACH (_ IN CASE WHEN marks AND isThreat THEN [1] END | SET e:Threat)
FOREACH (_ IN CASE WHEN marks AND NOT isThreat THEN [1] END | REMOVE e:Threat)
WITH e WHERE isThreat
MERGE (t:ThreatType {dataset: $dataset, name: e.label})
MERGE (e)-[:CLASSIFIED_AS]->(t)
