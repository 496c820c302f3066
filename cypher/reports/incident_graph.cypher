// Draws each incident that is still to do, in the order of `incidents`, with up to six of its entities.
// Needs: anomalies
// If empty: No incident is still to do.
// :param {dataset: 'demo', limit: 25}
MATCH (i:Incident {dataset: $dataset})
WHERE NOT toLower(trim(coalesce(toString(i.status), 'open'))) IN ['closed', 'dismissed']
WITH i ORDER BY i.scope DESC, i.score DESC, i.incidentId LIMIT $limit
RETURN i.incidentId AS incidentId, i.reasons AS reasons, COLLECT {
  MATCH path = (i)-[:INVOLVES]->(e)
  RETURN path ORDER BY e.entityId <> i.entityId, coalesce(e.threatScore, 0) DESC, e.entityId LIMIT 6
} AS paths;
