// Who dealt with each subject: an entity, and the value of an indicator that names it.
UNWIND $subjects AS subject
MATCH (e) WHERE id(e) = subject.id
CALL (e, subject) {
  MATCH (e)-[r]-(other:Entity) WHERE type(r) IN $types AND other <> e
    // An ICMP error is our host's answer to a packet from there.
    AND NOT coalesce(r.proto = 'icmp' AND toIntegerOrNull(r.orig_p) IN [3, 11], false)
    AND (NOT subject.isDomain OR ('.' + toLower(e.entityId)) ENDS WITH '.' + subject.value)
  RETURN r, other, e AS listed, startNode(r) = e AND NOT $undirected AS isInbound
  UNION ALL
  MATCH (e)<-[r:QUERIED|REQUESTED]-(other) WHERE r.recordHash IS NOT NULL
    AND (NOT subject.isDomain OR ('.' + r.name) ENDS WITH '.' + subject.value)
  RETURN r, other, e AS listed, false AS isInbound
  UNION ALL
  // Through a proxy, the client only gives a name.
  MATCH (e)<-[answer:RESOLVED_TO]-(domain)
  WITH domain, collect(DISTINCT answer.name) AS names
  MATCH (domain)<-[r:REQUESTED {viaProxy: true}]-(other) WHERE r.name IN names
  RETURN r, other, domain AS listed, false AS isInbound
  UNION ALL
  // The client's own lookup may not be in the logs. An address that serves others too says nothing.
  MATCH (e)-[answer:RESOLVED_TO]->(host)
  WHERE ('.' + answer.name) ENDS WITH '.' + subject.value AND NOT EXISTS {
    (host)<-[another:RESOLVED_TO]-() WHERE NOT ('.' + another.name) ENDS WITH '.' + subject.value }
  WITH host, collect(DISTINCT answer.time) AS days
  MATCH (host)<-[r]-(other) WHERE type(r) IN $types
    AND any(day IN days WHERE day <= r.time < day + duration({days: 2}))
    // A blocking resolver answers with a server of ours, which others call for their own reasons.
    AND NOT host.entityId =~ '(0|10|127|192\\.168|172\\.(1[6-9]|2\\d|3[01]))\\..*'
  RETURN r, other, host AS listed, false AS isInbound
  UNION ALL
  MATCH (e)<-[:CAME_FROM*0..1]-(user)
  WITH DISTINCT user
  MATCH (user)-[r:LOGGED_ON {source: e.entityId}]->(other)
  RETURN r, other, e AS listed, true AS isInbound
}
WITH subject, r, isInbound, coalesce((<<columns>>).time, 0.0) AS time,
     CASE WHEN isInbound THEN listed ELSE other END AS blamed,
     CASE WHEN isInbound THEN other ELSE listed END AS partner
WHERE (NOT $dated OR time <= subject.validUntil)
  AND none(key IN [subject.value, subject.value + ' ' + blamed.entityId]
           WHERE any(period IN coalesce($settled[key], []) WHERE period[0] <= time <= period[1]))
RETURN subject.value AS value, isInbound, type(r) AS type,
       id(blamed) AS blamedId, blamed.entityId AS blamed, id(partner) AS partnerId, partner.entityId AS partner,
       count(*) AS count, min(time) AS first, max(time) AS last,
       min(CASE WHEN r.recordHash IS NOT NULL THEN r.name END) AS name,
       collect(DISTINCT CASE WHEN (r:QUERIED OR r.viaProxy) AND r.server <> blamed.entityId THEN r.server END) AS relays
