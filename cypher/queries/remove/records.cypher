CALL () {
  MATCH (n:ThreatType|Import|Run {dataset: $dataset}) RETURN n
  UNION ALL
  MATCH (n:Dataset {name: $dataset}) RETURN n
}
DETACH DELETE n
