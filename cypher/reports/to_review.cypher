// The undecided entities whose verdict would teach the model most. Judge some, and train again.
// They are in doubt and unlike each other, so many are benign. Fill in `verdict` for `label FILE`.
// Needs: nodes
// If empty: No entity is left to review. Train again for more.
// :param {dataset: 'demo', limit: 25}
MATCH (d:Dataset {name: $dataset})
MATCH (e:Entity {dataset: $dataset})
WHERE e.entityId IS NOT NULL AND e.reviewRank IS NOT NULL
  AND toLower(toString(coalesce(e.verdict, CASE WHEN e.importId IS NOT NULL THEN e.label END, 'unknown')))
    IN coalesce(d.unknownLabels, ['unknown'])
RETURN e.entityId AS entityId, e.reviewRank AS reviewRank, e.threatScore AS threatScore,
       e.reasons AS reasons, '' AS verdict
ORDER BY reviewRank, entityId LIMIT $limit;
