// Makes one node the subject of each verdict or incident.
UNWIND $records AS row
MATCH (record) WHERE id(record) = row.id AND record.dataset = $dataset
MATCH (n:<<labels|>>|Entity) WHERE id(n) = row.subject
CALL (record, n) {
  MATCH (record)-[link:JUDGES|INVOLVES]->(other)
  WHERE other <> n AND (link:JUDGES OR link.isSubject)
  DELETE link
}
FOREACH (_ IN CASE WHEN record:Verdict THEN [1] END | MERGE (record)-[:JUDGES]->(n))
FOREACH (_ IN CASE WHEN record:Incident THEN [1] END |
  MERGE (record)-[link:INVOLVES]->(n) SET link.isSubject = true)
