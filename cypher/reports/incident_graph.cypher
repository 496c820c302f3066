// Draws the leading incidents that are still to do, each with up to ten of its entities.
// :param {dataset: 'demo', limit: 25}
MATCH (i:Incident {dataset: $dataset}) WHERE NOT toLower(i.status) IN ['closed', 'dismissed']
WITH i ORDER BY i.scope DESC, i.score DESC LIMIT $limit
CALL (i) {
  MATCH path = (i)-[:INVOLVES]->(e)
  RETURN path ORDER BY e.entityId <> i.entityId LIMIT 10
}
RETURN path;
