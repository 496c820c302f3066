// Who looked up or asked for the domain $entityId, or called an address that serves no other.
// It counts log records, of all names under the domain: what two sensors saw counts twice.
// If empty: Nobody asked for it. This report is about a domain, from DNS, TLS or HTTP logs.
// :param {dataset: 'demo', entityId: 'example.com', limit: 25}
MATCH (d:Dataset {name: $dataset})
MATCH (e:Entity {dataset: $dataset, entityId: $entityId})
CALL (d, e) {
  MATCH (e)<-[record:QUERIED|REQUESTED]-(client) RETURN client, record
  UNION ALL
  MATCH (e)-[:RESOLVED_TO]->(host) WHERE NOT EXISTS { (host)<-[:RESOLVED_TO]-(other) WHERE other <> e }
  WITH DISTINCT host
  MATCH (host)<-[record]-(client) WHERE type(record) IN d.eventTypes RETURN client, record
}
RETURN client.entityId AS client, count(CASE WHEN record:QUERIED THEN 1 END) AS lookups,
       count(CASE WHEN record:REQUESTED THEN 1 END) AS requests,
       count(CASE WHEN NOT record:QUERIED|REQUESTED THEN 1 END) AS flows,
       min(record.time) AS first, max(record.time) AS last, collect(DISTINCT record.name)[..5] AS names
ORDER BY first, client LIMIT $limit;
