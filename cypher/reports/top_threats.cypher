// The flagged entities that nobody has judged yet, the likeliest first, with their reasons.
// Without a model of entities, those that incidents blame.
// Needs: nodes anomalies
// If empty: No flagged entity is undecided.
// :param {dataset: 'demo', limit: 25}
MATCH (d:Dataset {name: $dataset})
CALL (d) {
  MATCH (e:Flagged {dataset: $dataset})
  WHERE e.threatScore IS NOT NULL
    AND toLower(toString(coalesce(e.verdict, CASE WHEN e.importId IS NOT NULL THEN e.label END, 'unknown')))
      IN coalesce(d.unknownLabels, ['unknown'])
  // Ordering by the dataset too lets the index answer.
  WITH e ORDER BY e.dataset DESC, e.threatScore DESC LIMIT $limit
  RETURN e, e.reasons AS reasons
  UNION ALL
  WITH d WHERE NOT EXISTS { (:Run {dataset: $dataset, task: 'nodes', status: 'published'}) }
    AND NOT EXISTS { (:Flagged {dataset: $dataset}) }
  MATCH (i:Incident {dataset: $dataset}) WHERE NOT toLower(trim(coalesce(toString(i.status), 'open'))) IN ['closed', 'dismissed']
  MATCH (i)-[:INVOLVES]->(e) WHERE e.entityId = i.entityId
    AND (coalesce(e.verdict, e.label, 'unknown') = 'unknown'
      OR NOT EXISTS { (v:Verdict)-[:JUDGES]->(e) WHERE v.at >= i.createdAt })
  WITH e, i ORDER BY i.score DESC
  WITH e, max(i.scope) AS scope, sum(i.score) AS score, collect(i.reasons) AS lists
  ORDER BY scope DESC, score DESC, e.entityId LIMIT $limit
  RETURN e, reduce(found = [], own IN lists | found + own)[..5] AS reasons
}
RETURN e.entityId AS entityId, e.threatScore AS threatScore, e.predictedType AS predictedType,
       reasons;
