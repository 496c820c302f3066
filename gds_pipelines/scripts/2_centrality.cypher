MATCH (d:Dataset {name: $dataset})
CALL gds.degree.mutate('graphwarden.events.' + $dataset, {
  mutateProperty: 'outDegree', relationshipWeightProperty: 'events',
  concurrency: coalesce(d.concurrency, 4)
}) YIELD nodePropertiesWritten
RETURN nodePropertiesWritten;

MATCH (d:Dataset {name: $dataset})
CALL gds.degree.mutate('graphwarden.events.' + $dataset, {
  mutateProperty: 'inDegree', relationshipWeightProperty: 'events',
  orientation: CASE WHEN d.undirected THEN 'NATURAL' ELSE 'REVERSE' END,
  concurrency: coalesce(d.concurrency, 4)
}) YIELD nodePropertiesWritten
RETURN nodePropertiesWritten;

// One thread sums in one order, so equal entities get equal ranks.
MATCH (d:Dataset {name: $dataset}) WHERE d.algorithms IS NULL OR 'pageRank' IN d.algorithms
CALL gds.pageRank.mutate('graphwarden.events.' + $dataset, {
  mutateProperty: 'pageRank', relationshipWeightProperty: 'events',
  maxIterations: 60, tolerance: 0.00001, concurrency: coalesce(d.concurrency, 1)
}) YIELD nodePropertiesWritten
RETURN nodePropertiesWritten;

// Each sampled source costs a pass over the graph, so larger graphs get fewer. Small ones are
// exact. GDS keeps each database's projections apart, but lists them all.
MATCH (d:Dataset {name: $dataset}) WHERE d.algorithms IS NULL OR 'betweenness' IN d.algorithms
CALL db.info() YIELD name AS ourDatabase
CALL gds.graph.list('graphwarden.partners.' + $dataset)
YIELD graphName, database, nodeCount, relationshipCount WHERE database = ourDatabase
CALL gds.betweenness.mutate(graphName, {
  mutateProperty: 'betweenness', samplingSeed: 0, concurrency: coalesce(d.concurrency, 1),
  // GDS samples by degree, and fails where every degree is 0.
  samplingSize: CASE relationshipCount WHEN 0 THEN nodeCount
                ELSE 8 + 16000000 / (1 + relationshipCount + 4 * nodeCount) END
}) YIELD nodePropertiesWritten
RETURN nodePropertiesWritten;
