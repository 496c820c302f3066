CALL gds.degree.mutate('graphwarden.events.' + $dataset, {
  mutateProperty: 'outDegree', relationshipWeightProperty: 'events'
}) YIELD nodePropertiesWritten;

MATCH (d:Dataset {name: $dataset})
CALL gds.degree.mutate('graphwarden.events.' + $dataset, {
  mutateProperty: 'inDegree', relationshipWeightProperty: 'events',
  orientation: CASE WHEN d.undirected THEN 'NATURAL' ELSE 'REVERSE' END
}) YIELD nodePropertiesWritten
RETURN nodePropertiesWritten;

// One thread sums in one order, so equal entities get equal ranks.
CALL gds.pageRank.mutate('graphwarden.events.' + $dataset, {
  mutateProperty: 'pageRank', relationshipWeightProperty: 'events',
  maxIterations: 60, tolerance: 0.00001, concurrency: 1
}) YIELD nodePropertiesWritten;

// Each sampled source costs a pass over the graph, so larger graphs get fewer. Small ones are
// exact.
CALL gds.graph.list('graphwarden.partners.' + $dataset)
YIELD graphName, nodeCount, relationshipCount
CALL gds.betweenness.mutate(graphName, {
  mutateProperty: 'betweenness', samplingSeed: 0, concurrency: 1,
  samplingSize: 8 + 16000000 / (1 + relationshipCount + 4 * nodeCount)
}) YIELD nodePropertiesWritten
RETURN nodePropertiesWritten;
