MATCH (d:Dataset {name: $dataset}) WHERE d.algorithms IS NULL OR 'coreNumber' IN d.algorithms
CALL gds.kcore.mutate('graphwarden.partners.' + $dataset, {
  mutateProperty: 'coreNumber', concurrency: coalesce(d.concurrency, 4)
}) YIELD nodePropertiesWritten
RETURN nodePropertiesWritten;

MATCH (d:Dataset {name: $dataset}) WHERE d.algorithms IS NULL OR 'triangles' IN d.algorithms
CALL gds.triangleCount.mutate('graphwarden.partners.' + $dataset, {
  mutateProperty: 'triangles', concurrency: coalesce(d.concurrency, 4)
}) YIELD nodePropertiesWritten
RETURN nodePropertiesWritten;

// Leiden fails on a graph without relationships. There, each entity is its own community.
MATCH (d:Dataset {name: $dataset}) WHERE d.algorithms IS NULL OR 'community' IN d.algorithms
CALL db.info() YIELD name AS ourDatabase
CALL gds.graph.list('graphwarden.partners.' + $dataset)
YIELD graphName, database, relationshipCount WHERE database = ourDatabase
CALL (d, graphName, relationshipCount) {
  WITH * WHERE relationshipCount > 0
  CALL gds.leiden.mutate(graphName, {
    mutateProperty: 'community', randomSeed: 0, concurrency: coalesce(d.concurrency, 1)
  }) YIELD nodePropertiesWritten
  RETURN nodePropertiesWritten
  UNION ALL
  WITH * WHERE relationshipCount = 0
  CALL gds.wcc.mutate(graphName, {mutateProperty: 'community'}) YIELD nodePropertiesWritten
  RETURN nodePropertiesWritten
}
RETURN nodePropertiesWritten;

MATCH (d:Dataset {name: $dataset}) WHERE d.algorithms IS NULL OR 'component' IN d.algorithms
CALL gds.wcc.mutate('graphwarden.partners.' + $dataset, {
  mutateProperty: 'component', concurrency: coalesce(d.concurrency, 4)
}) YIELD nodePropertiesWritten
RETURN nodePropertiesWritten;
