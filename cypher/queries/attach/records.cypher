// The verdicts, oldest first, and the incidents, each with the nodes that it is about.
MATCH (record:Verdict|Incident {dataset: $dataset})
WHERE (record.verdictId IS NOT NULL AND record.eventId IS NULL) OR record.signals IS NOT NULL
RETURN id(record) AS id, record.entityId AS entity_id, record:Verdict AS is_verdict,
       CASE WHEN record.withdrawnAt IS NULL THEN record.verdict END AS verdict, record.by AS by,
       COLLECT {
         MATCH (record)-[link:JUDGES|INVOLVES]->(n) WHERE link:JUDGES OR link.isSubject
         RETURN id(n) ORDER BY id(n)
       } AS subjects,
       COLLECT { MATCH (record)-[:INVOLVES]->(n) RETURN id(n) } AS involved
ORDER BY record.at, id
