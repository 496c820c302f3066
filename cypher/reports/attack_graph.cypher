// Draws the attacks that are still to do: their steps, whom each involves, and the likeliest next link.
// :param {dataset: 'demo', limit: 25}
MATCH (i:Incident {dataset: $dataset})
WHERE EXISTS { (i)-[:LED_TO]-() } AND NOT toLower(i.status) IN ['closed', 'dismissed']
WITH i ORDER BY i.score DESC LIMIT $limit
RETURN i AS incident, [path = (i)-[:LED_TO]-() | path] AS steps, COLLECT {
  MATCH path = (i)-[:INVOLVES]->(e)
  RETURN path ORDER BY e.entityId <> i.entityId LIMIT 3
} AS involved, COLLECT {
  MATCH (i)-[:INVOLVES]->(e) WHERE e.entityId = i.entityId
  MATCH path = (e)-[link:PREDICTED_LINK]->() WHERE link.rank <= 1
  RETURN path
} AS forecast;
