// Keeps a verdict that was set in Cypher where replacing the node's properties cannot reach it.
UNWIND $verdicts AS row
MATCH (n) WHERE id(n) = row.id AND toStringOrNull(n.<<our verdict>>) = row.verdict
CREATE (:Verdict {
  verdictId: row.verdictId, dataset: $dataset, entityId: row.entityId, verdict: row.verdict,
  previous: n.<<our knownLabel>>, threatScore: n.<<our threatScore>>, by: $by, at: datetime()
})-[:JUDGES]->(n)
