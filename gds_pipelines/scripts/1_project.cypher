// Projects the events of $dataset in two ways. All entities go in first, by entityId and on one
// thread, so that Leiden and sampled betweenness repeat. On an attached graph, our names may have
// a prefix. `IN entities` is a lookup in a hash table, and several times as fast as a property's.

MATCH (d:Dataset {name: $dataset})
SET d.projectedRevision = d.revision;

// Directed, with one relationship per pair that carries the pair's number of events.
MATCH (d:Dataset {name: $dataset})
WITH d, coalesce(d.prefix, '') + 'dataset' AS member, coalesce(d.prefix, '') + 'entityId' AS id
CALL (member) {
  WITH * WHERE member = 'dataset'
  MATCH (entity:Entity {dataset: $dataset}) RETURN entity
  UNION ALL
  WITH * WHERE member <> 'dataset'
  MATCH (entity:Entity) WHERE entity[member] = $dataset RETURN entity
}
WITH * ORDER BY entity[id]
WITH d, collect(entity) AS entities
WITH entities, d.eventTypes AS types, d.undirected AS undirected
CALL (entities, types) {
  UNWIND entities AS source
  RETURN source, null AS target, 0 AS events
  UNION ALL
  UNWIND entities AS source
  CALL (source, types) {
    MATCH (source)-[event]->(target) WHERE type(event) IN types
    RETURN target, count(*) AS events
  }
  WITH * WHERE target IN entities
  RETURN source, target, events
}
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
WITH d, coalesce(d.prefix, '') + 'dataset' AS member, coalesce(d.prefix, '') + 'entityId' AS id
CALL (member) {
  WITH * WHERE member = 'dataset'
  MATCH (entity:Entity {dataset: $dataset}) RETURN entity
  UNION ALL
  WITH * WHERE member <> 'dataset'
  MATCH (entity:Entity) WHERE entity[member] = $dataset RETURN entity
}
WITH * ORDER BY entity[id]
WITH d, collect(entity) AS entities
WITH entities, d.eventTypes AS types,
     [kind IN coalesce(d.transactionKinds, []) WHERE NOT kind IN d.scoredKinds] AS kinds
WITH *, [entity IN entities WHERE any(kind IN kinds WHERE kind IN labels(entity))] AS transactions
CALL (entities, types, transactions) {
  UNWIND entities AS source
  RETURN source, null AS target
  UNION ALL
  UNWIND entities AS source
  WITH * WHERE NOT source IN transactions
  CALL (source, types, transactions) {
    MATCH (source)-[event]-(target)
    WHERE id(target) > id(source) AND type(event) IN types AND NOT target IN transactions
    RETURN target
    UNION
    // Where transactions are nodes, their two parties are each other's partners.
    WITH * WHERE transactions <> []
    MATCH (source)-[event]-(transaction) WHERE transaction IN transactions AND type(event) IN types
    MATCH (transaction)-[onward]-(target) WHERE id(target) > id(source) AND type(onward) IN types
    RETURN target
  }
  WITH * WHERE target IN entities
  RETURN source, target
}
RETURN gds.graph.project(
  'graphwarden.partners.' + $dataset, source, target,
  {},
  {readConcurrency: 1, undirectedRelationshipTypes: ['*']}
).nodeCount AS entities;
