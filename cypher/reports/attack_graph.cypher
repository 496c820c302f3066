// Draws each attack that is still to do, in the order of `attacks`: its first four steps and their hosts.
// Needs: anomalies
// If empty: No incident that is still to do has led to another.
// :param {dataset: 'demo', limit: 25}
MATCH (entry:Incident {dataset: $dataset})
WHERE EXISTS { (entry)-[:LED_TO]->() } AND NOT EXISTS { ()-[:LED_TO]->(entry) }
CALL (entry) {
  MATCH (entry)-[:LED_TO*0..]->(i)
  WITH DISTINCT i ORDER BY i.start, i.incidentId
  RETURN collect(i) AS incidents, sum(i.score) AS total, count(CASE
    WHEN NOT toLower(trim(coalesce(toString(i.status), 'open'))) IN ['closed', 'dismissed'] THEN 1
  END) AS open
}
WITH * WHERE open > 0
WITH incidents, incidents[..4] AS drawn ORDER BY total DESC, entry.incidentId LIMIT $limit
RETURN size(incidents) AS length, COLLECT {
  UNWIND drawn AS i
  MATCH path = (i)-[:LED_TO]->(later) WHERE later IN drawn RETURN path
} AS steps, COLLECT {
  UNWIND drawn AS i
  MATCH path = (i)-[:INVOLVES]->(e) WHERE e.entityId = i.entityId RETURN path
} AS hosts, COLLECT {
  WITH drawn[-1] AS i
  MATCH (i)-[:INVOLVES]->(e) WHERE e.entityId = i.entityId
  MATCH path = (e)-[link:PREDICTED_LINK]->() WHERE link.rank <= 1 AND size(drawn) < 4 RETURN path
} AS forecast;
