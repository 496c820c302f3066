// The shortest path, of up to five events, from each leading threat to the asset $entityId.
// Events are followed in their direction, if they have one, whatever their order in time.
// :param {dataset: 'demo', entityId: '10.0.0.1', limit: 25}
MATCH (d:Dataset {name: $dataset})
MATCH (asset:Entity {dataset: $dataset, entityId: $entityId})
CALL (d) {
  MATCH (e:Entity {dataset: $dataset})
  WHERE e.threatScore IS NOT NULL AND e.unflaggedBecause IS NULL
  WITH e ORDER BY e.dataset DESC, e.threatScore DESC LIMIT 200
  WHERE e:Flagged
    OR NOT toLower(toString(coalesce(e.knownLabel, CASE WHEN e.importId IS NOT NULL THEN e.label END)))
      IN coalesce(d.benignLabels, ['benign']) + coalesce(d.unknownLabels, ['unknown'])
  RETURN e
  UNION
  MATCH (:ThreatType {dataset: $dataset})<-[:CLASSIFIED_AS]-(e) RETURN e LIMIT 200
  UNION
  MATCH (i:Incident {dataset: $dataset}) WHERE NOT toLower(i.status) IN ['closed', 'dismissed']
  MATCH (e:Entity {dataset: $dataset, entityId: i.entityId}) RETURN e LIMIT 200
}
WITH * WHERE e <> asset
CALL (d, e, asset) {
  WITH * WHERE NOT (d.undirected OR size(d.transactionKinds) > 0)
  MATCH path = shortestPath((e)-[*..5]->(asset))
  WHERE all(event IN relationships(path) WHERE type(event) IN d.eventTypes)
  RETURN path
  UNION ALL
  WITH * WHERE d.undirected OR size(d.transactionKinds) > 0
  MATCH path = shortestPath((e)-[*..5]-(asset))
  WHERE all(event IN relationships(path) WHERE type(event) IN d.eventTypes)
  RETURN path
}
RETURN e.entityId AS threat, e.threatScore AS threatScore, length(path) AS steps, path
ORDER BY steps, coalesce(threatScore, 0) DESC, threat LIMIT $limit;
