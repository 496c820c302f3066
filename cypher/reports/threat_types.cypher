// Each threat type, with its known and its flagged entities.
// If empty: No entity is a known threat, and none is flagged.
// :param {dataset: 'demo'}
MATCH (d:Dataset {name: $dataset})
MATCH (e:Entity {dataset: $dataset})
WITH d, e, toString(coalesce(e.knownLabel, CASE WHEN e.importId IS NOT NULL THEN e.label END)) AS label
WITH d, e, CASE WHEN NOT toLower(label) IN coalesce(d.unknownLabels, ['unknown']) THEN label END AS known
WHERE NOT toLower(known) IN coalesce(d.benignLabels, ['benign']) OR (known IS NULL AND e:Flagged)
WITH e, known ORDER BY coalesce(e.threatScore, 0) DESC, e.entityId
RETURN coalesce(known, e.predictedType, 'threat') AS threatType, count(known) AS knownThreats,
       count(*) - count(known) AS flagged, collect(e.entityId)[..5] AS examples
ORDER BY knownThreats + flagged DESC, threatType;
