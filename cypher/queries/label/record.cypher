MATCH (d:Dataset {name: $dataset})
UNWIND $verdicts AS row
MATCH (e:Entity {<<our dataset>>: $dataset, <<our entityId>>: row.key})
CREATE (:Verdict {
  verdictId: row.verdictId, dataset: $dataset, entityId: row.key, verdict: row.verdict,
  previous: CASE WHEN d.attached THEN e.<<our knownLabel>> ELSE e.label END,
  threatScore: e.<<our threatScore>>, by: row.by, note: row.note, at: datetime()
})-[:JUDGES]->(e)
WITH e, row WHERE row.verdict <> 'unknown'
REMOVE e:<<our Flagged>>, e.<<our flaggedSince>>
