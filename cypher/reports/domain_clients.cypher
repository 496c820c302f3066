// Who looked up or asked for the domain $entityId, under which names, and when.
// :param {dataset: 'demo', entityId: 'example.com', limit: 25}
MATCH (e:Entity {dataset: $dataset, entityId: $entityId})<-[record:QUERIED|REQUESTED]-(client)
RETURN client.entityId AS client, count(CASE WHEN record:QUERIED THEN 1 END) AS lookups,
       count(CASE WHEN record:REQUESTED THEN 1 END) AS requests,
       min(record.time) AS first, max(record.time) AS last, collect(DISTINCT record.name)[..5] AS names
ORDER BY first, client LIMIT $limit;
