// One entity's profile: its properties, its incidents and the verdicts on it.
// :param {dataset: 'demo', entityId: '10.1.0.10'}
MATCH (e:Entity {dataset: $dataset, entityId: $entityId})
CALL (e) {
  RETURN 'labels' AS property, labels(e) AS value
  UNION ALL
  UNWIND keys(e) AS property
  WITH property WHERE NOT property ENDS WITH 'threatEmbedding'
  RETURN property, e[property] AS value
  // The findings first, whatever prefix they have.
  ORDER BY [name IN ['entityId', 'label', 'verdict', 'threatScore', 'predictedType', 'reasons'] |
    NOT property ENDS WITH name], toLower(property)
  UNION ALL
  MATCH (i:Incident {dataset: $dataset}) WHERE i.entityId = e.entityId
  RETURN 'incident ' + i.incidentId AS property, i.reasons AS value ORDER BY i.start
  UNION ALL
  MATCH (v:Verdict)-[:JUDGES]->(e)
  RETURN 'verdict of ' + toString(datetime.truncate('second', v.at)) AS property, v.verdict + ', by ' + v.by AS value
  ORDER BY v.at
}
RETURN property, value;
