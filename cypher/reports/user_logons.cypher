// Which hosts the user $entityId logged on to or tried to, from where, and when.
// If empty: It has no logons. This report is about a user, from logs of logons.
// :param {dataset: 'demo', entityId: 'administrator', limit: 25}
MATCH (e:Entity {dataset: $dataset, entityId: $entityId})-[logon:LOGGED_ON]->(host)
RETURN host.entityId AS host, logon.source AS source,
       count(CASE WHEN logon.success THEN 1 END) AS succeeded,
       count(CASE WHEN NOT logon.success THEN 1 END) AS failed, count(*) AS attempts,
       min(logon.time) AS first, max(logon.time) AS last
ORDER BY first, host LIMIT $limit;
