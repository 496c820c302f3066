// Draws one entity, its main partners and its likeliest next link.
// :param {dataset: 'demo', entityId: '10.1.0.10', limit: 25}
MATCH (e:Entity {dataset: $dataset, entityId: $entityId})
MATCH (d:Dataset {name: $dataset})
CALL (d, e) {
  // A hub shows a few of its first events' partners: suspects first, and one event for each.
  // A domain or a user has no events, but the hosts that asked for it or that it logged on to.
  MATCH path = (e)-[event]-(other:Entity)
  WHERE type(event) IN d.eventTypes OR (NOT d.attached AND event:QUERIED|REQUESTED|LOGGED_ON)
  WITH path, other, type(event) IN d.eventTypes AS isEvent LIMIT 2000
  WITH other, isEvent, collect(path)[0] AS path, count(*) AS events
  ORDER BY isEvent DESC, coalesce(other.threatScore, 0) DESC, events DESC, other.entityId LIMIT $limit
  RETURN collect(path) AS events
}
CALL (e) {
  MATCH path = (e)-[link:PREDICTED_LINK]->() WHERE link.rank <= 1
  RETURN collect(path) AS forecast
}
CALL (e, events) {
  // Its cards, devices and the like, with their other users. Or, of one of those, its users.
  MATCH path = (e)-[:USED*1..2]-(other:Entity) WHERE any(node IN nodes(path) WHERE node:Identifier)
  WITH path, other LIMIT 2000
  WITH path ORDER BY coalesce(other.threatScore, 0) DESC, length(path) DESC LIMIT $limit
  WITH collect(path) AS paths
  RETURN paths[..CASE events WHEN [] THEN $limit ELSE ($limit + 3) / 4 END] AS identifiers
}
RETURN e AS entity, events, forecast, identifiers;
