// Where each attack that is still to do is likely to go next, by its hosts' forecast links.
// Needs: links
// If empty: No attack that is still to do has a forecast link.
// :param {dataset: 'demo', limit: 25}
MATCH (i:Incident {dataset: $dataset, scope: 'internal'})
WHERE EXISTS { (i)-[:LED_TO]-() } AND NOT toLower(trim(coalesce(toString(i.status), 'open'))) IN ['closed', 'dismissed']
MATCH (i)-[:INVOLVES]->(e) WHERE e.entityId = i.entityId
WITH e, collect(i.incidentId) AS incidents
MATCH (e)-[link:PREDICTED_LINK]->(next)
RETURN e.entityId AS source, next.entityId AS target, link.score AS score,
       link.reasons AS reasons, incidents
// Hosts that start events themselves are likely yours, and come first.
ORDER BY next:Sender DESC, score DESC, source, target LIMIT $limit;
