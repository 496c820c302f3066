// One entity's latest events, in both directions.
// If empty: It has no flows or transfers. For a domain see domain_clients, and for a user user_logons.
// :param {dataset: 'demo', entityId: '10.1.0.10', limit: 25}
MATCH (d:Dataset {name: $dataset})
MATCH (e:Entity {dataset: $dataset, entityId: $entityId})-[event]-(other:Entity)
WHERE type(event) IN d.eventTypes
// Where transactions are nodes, they hold the time.
WITH e, event, other, coalesce(event[d.timeProperty], other[d.timeProperty]) AS time
ORDER BY time IS NULL, time DESC LIMIT $limit
RETURN time, CASE startNode(event) WHEN e THEN 'to' ELSE 'from' END AS direction,
       other.entityId AS partner, type(event) AS type, event.threatScore AS threatScore,
       [key IN keys(event) WHERE NOT key IN ['time', 'importId', 'threatScore']
         | key + ' ' + coalesce(toStringOrNull(event[key]), '...')] AS columns;
