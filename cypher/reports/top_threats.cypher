// The flagged entities that nobody has judged yet, the likeliest first, with their reasons.
// :param {dataset: 'demo', limit: 25}
MATCH (d:Dataset {name: $dataset})
CALL (d) {
  MATCH (e:Flagged {dataset: $dataset})
  WHERE e.threatScore IS NOT NULL
    AND toLower(toString(coalesce(e.verdict, CASE WHEN e.importId IS NOT NULL THEN e.label END, 'unknown')))
      IN coalesce(d.unknownLabels, ['unknown'])
  // Ordering by the dataset too lets the index answer.
  RETURN e ORDER BY e.dataset DESC, e.threatScore DESC LIMIT $limit
}
RETURN e.entityId AS entityId, e.threatScore AS threatScore, e.predictedType AS predictedType,
       e.reasons AS reasons;
