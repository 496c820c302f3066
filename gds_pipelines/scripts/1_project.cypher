// Projects the events of $dataset twice. Entities go in by entityId on one thread, so that
// Leiden and sampled betweenness repeat.

// Directed, with one relationship per pair that carries the pair's number of events.
MATCH (d:Dataset {name: $dataset})
MATCH (source:Entity {dataset: $dataset})
WITH d, source ORDER BY source.entityId
CALL (d, source) {
  RETURN null AS target, 0 AS events
  UNION ALL
  MATCH (source)-[event]->(target:Entity)
  WHERE type(event) IN d.eventTypes
  WITH target, count(*) AS events
  WHERE target.dataset = $dataset
  RETURN target, events ORDER BY target.entityId
}
WITH d.undirected AS undirected, source, target, events
RETURN gds.graph.project(
  'graphwarden.events.' + $dataset, source, target,
  {relationshipProperties: {events: events}},
  {
    readConcurrency: 1,
    undirectedRelationshipTypes: CASE WHEN undirected THEN ['*'] ELSE [] END
  }
).nodeCount AS entities;

// Simple and undirected: parallel edges and self-loops silently corrupt k-core.
MATCH (d:Dataset {name: $dataset})
MATCH (source:Entity {dataset: $dataset})
WITH d, source, source.entityId AS key ORDER BY key
CALL (d, source, key) {
  RETURN null AS target
  UNION ALL
  MATCH (source)-[event]-(target:Entity)
  WHERE type(event) IN d.eventTypes
  WITH DISTINCT key, target
  WHERE target.entityId > key AND target.dataset = $dataset
  RETURN target ORDER BY target.entityId
}
RETURN gds.graph.project(
  'graphwarden.partners.' + $dataset, source, target,
  {},
  {readConcurrency: 1, undirectedRelationshipTypes: ['*']}
).nodeCount AS entities;
