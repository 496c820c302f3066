// Only a new incident gets a status: after that, it is the analyst's.
UNWIND $incidents AS row
MERGE (i:Incident {incidentId: row.incidentId, dataset: $dataset})
ON CREATE SET i.status = 'new', i.createdAt = datetime()
SET i += row.properties, i.runId = $runId,
    i.start = CASE WHEN $dated THEN datetime({epochMillis: toInteger(round(row.start * 1e3))}) ELSE row.start END,
    i.end = CASE WHEN $dated THEN datetime({epochMillis: toInteger(round(row.end * 1e3))}) ELSE row.end END
// Times are read to the millisecond, and the period must hold its last event.
FOREACH (_ IN CASE WHEN $dated AND row.end % 1 <> 0 THEN [1] END |
  SET i.end = i.end + duration({microseconds: 999}))
WITH i, row
CALL (i, row) {
  MATCH (i)-[earlier:INVOLVES]->(e) WHERE e.<<our dataset>> = $dataset AND NOT id(e) IN row.ids
  DELETE earlier
}
UNWIND range(0, size(row.ids) - 1) AS j
MATCH (e) WHERE id(e) = row.ids[j] AND e.<<our entityId>> = row.keys[j] AND e.<<our dataset>> = $dataset
MERGE (i)-[:INVOLVES]->(e)
