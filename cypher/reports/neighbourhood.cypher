// Draws one entity, its main partners and its likeliest next links.
// :param {dataset: 'demo', entityId: '10.1.0.10', limit: 25}
MATCH (d:Dataset {name: $dataset})
MATCH (e:Entity {dataset: $dataset, entityId: $entityId})
CALL (d, e) {
  // A hub shows a few of its first events' partners: suspects first, and one event for each.
  MATCH path = (e)-[event]-(other:Entity) WHERE type(event) IN d.eventTypes
  WITH path, other LIMIT 2000
  WITH other, collect(path)[0] AS path, count(*) AS events
  ORDER BY coalesce(other.threatScore, 0) DESC, events DESC, other.entityId LIMIT $limit
  RETURN collect(path) AS events
}
CALL (e) {
  MATCH path = (e)-[link:PREDICTED_LINK]->() WHERE link.rank <= 3
  RETURN collect(path) AS forecast
}
CALL (e) {
  // Its cards, devices and the like, with their other users. Or, of one of those, its users.
  MATCH path = (e)-[:USED*1..2]-(:Entity) WHERE any(node IN nodes(path) WHERE node:Identifier)
  WITH path LIMIT $limit
  RETURN collect(path) AS identifiers
}
RETURN e AS entity, events, forecast, identifiers;
