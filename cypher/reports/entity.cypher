// One entity's profile: its findings, incidents and verdicts, and then its other properties.
// :param {dataset: 'demo', entityId: '10.1.0.10'}
MATCH (e:Entity {dataset: $dataset, entityId: $entityId})
CALL (e) {
  UNWIND keys(e) AS property
  WITH property WHERE NOT property ENDS WITH 'threatEmbedding'
  // Our names may have a prefix.
  WITH property, any(name IN ['entityId', 'label', 'verdict', 'threatScore', 'predictedType', 'reasons']
    WHERE property ENDS WITH name) AS isFinding
  RETURN property, e[property] AS value, CASE WHEN isFinding THEN 1 ELSE 4 END AS part,
         toLower(property) AS place
  UNION ALL
  MATCH (i:Incident {dataset: $dataset}) WHERE i.entityId = e.entityId
  RETURN 'incident ' + i.incidentId AS property, i.reasons AS value, 2 AS part, i.start AS place
  UNION ALL
  MATCH (v:Verdict)-[:JUDGES]->(e)
  RETURN 'verdict of ' + toString(datetime.truncate('second', v.at)) AS property,
         v.verdict + ', by ' + v.by AS value, 3 AS part, v.at AS place
  UNION ALL
  RETURN 'labels' AS property, labels(e) AS value, 4 AS part, '' AS place
}
RETURN property, value
ORDER BY part, place;
