CALL gds.kcore.mutate('graphwarden.partners.' + $dataset, {mutateProperty: 'coreNumber'})
YIELD nodePropertiesWritten;

CALL gds.triangleCount.mutate('graphwarden.partners.' + $dataset, {mutateProperty: 'triangles'})
YIELD nodePropertiesWritten;

// Leiden fails on a graph without relationships. There, each entity is its own community.
CALL gds.graph.list('graphwarden.partners.' + $dataset) YIELD graphName, relationshipCount
CALL (graphName, relationshipCount) {
  WITH * WHERE relationshipCount > 0
  CALL gds.leiden.mutate(graphName, {mutateProperty: 'community', randomSeed: 0, concurrency: 1})
  YIELD nodePropertiesWritten
  RETURN nodePropertiesWritten
  UNION ALL
  WITH * WHERE relationshipCount = 0
  CALL gds.wcc.mutate(graphName, {mutateProperty: 'community'}) YIELD nodePropertiesWritten
  RETURN nodePropertiesWritten
}
RETURN nodePropertiesWritten;

CALL gds.wcc.mutate('graphwarden.partners.' + $dataset, {mutateProperty: 'component'})
YIELD nodePropertiesWritten;
