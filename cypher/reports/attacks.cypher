// Each attack that is still to do, step by step: incidents of which one led to the next.
// Needs: anomalies
// If empty: No incident that is still to do has led to another.
// :param {dataset: 'demo', limit: 25}
MATCH (entry:Incident {dataset: $dataset})
WHERE EXISTS { (entry)-[:LED_TO]->() } AND NOT EXISTS { ()-[:LED_TO]->(entry) }
CALL (entry) {
  MATCH (entry)-[:LED_TO*0..]->(i)
  WITH DISTINCT i ORDER BY i.start, i.incidentId
  RETURN collect(i) AS steps, sum(i.score) AS total,
         count(CASE WHEN NOT toLower(trim(coalesce(toString(i.status), 'open'))) IN ['closed', 'dismissed'] THEN 1 END) AS open
}
WITH * WHERE open > 0
WITH steps ORDER BY total DESC, entry.incidentId LIMIT $limit
WITH collect(steps) AS attacks
UNWIND range(1, size(attacks)) AS attack
UNWIND range(1, size(attacks[attack - 1])) AS step
WITH attack, step, attacks[attack - 1][step - 1] AS i
RETURN attack, step, i.start AS start, i.entityId AS entityId, i.techniques AS techniques,
       i.reasons AS reasons, i.status AS status, i.incidentId AS incidentId
ORDER BY attack, step;
