// The targets that several attackers of one threat type share, less those that everyone uses.
// :param {dataset: 'demo', limit: 25}
MATCH (d:Dataset {name: $dataset})
MATCH (e:Entity {dataset: $dataset})
WITH d, e, toString(coalesce(e.knownLabel, CASE WHEN e.importId IS NOT NULL THEN e.label END)) AS label
WITH d, e, CASE WHEN NOT toLower(label) IN coalesce(d.unknownLabels, ['unknown']) THEN label END AS known
WHERE NOT toLower(known) IN coalesce(d.benignLabels, ['benign']) OR (known IS NULL AND e:Flagged)
MATCH (e)-[event]->(target:Entity) WHERE type(event) IN d.eventTypes
WITH coalesce(known, e.predictedType, 'threat') AS threatType, target,
     collect(DISTINCT e.entityId) AS attackers, count(*) AS events
WHERE size(attackers) > 1
// `share` is these attackers' part of all that reaches the target.
WITH *, toFloat(events) / coalesce(nullIf(target.inDegree, 0), COUNT { (target)<--() }) AS share
RETURN threatType, target.entityId AS target, size(attackers) AS attackerCount, events, share,
       attackers[..10] AS attackers
ORDER BY attackerCount * share DESC, threatType, target LIMIT $limit;
