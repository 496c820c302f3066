// Draws the leading threats and incidents, their main partners and their likeliest next link.
// :param {dataset: 'demo'}
MATCH (d:Dataset {name: $dataset})
CALL () {
  MATCH (e:Flagged {dataset: $dataset}) WHERE e.threatScore IS NOT NULL
  RETURN e ORDER BY e.dataset DESC, e.threatScore DESC LIMIT 6
  UNION
  MATCH (i:Incident {dataset: $dataset}) WHERE NOT toLower(i.status) IN ['closed', 'dismissed']
  MATCH (e:Entity {dataset: $dataset, entityId: i.entityId})
  RETURN e ORDER BY i.score DESC LIMIT 6
  UNION
  // With no findings, any entities.
  WITH EXISTS { (:Flagged {dataset: $dataset}) } OR EXISTS { (:Incident {dataset: $dataset}) } AS found
  WHERE NOT found
  MATCH (e:Entity {dataset: $dataset}) RETURN e LIMIT 6
}
WITH d, e LIMIT 6
CALL (d, e) {
  // A hub shows a few of its first events' partners: suspects first, and one event for each.
  MATCH path = (e)-[event]-(other:Entity) WHERE type(event) IN d.eventTypes
  WITH path, other LIMIT 2000
  WITH other, collect(path)[0] AS path, count(*) AS events
  ORDER BY coalesce(other.threatScore, 0) DESC, events DESC, other.entityId LIMIT 4
  RETURN collect(path) AS events
}
CALL (e) {
  MATCH path = (e)-[link:PREDICTED_LINK]->() WHERE link.rank <= 1
  RETURN collect(path) AS forecast
}
RETURN e AS entity, events, forecast, COLLECT {
  MATCH (i:Incident {dataset: $dataset}) WHERE i.entityId = e.entityId AND NOT toLower(i.status) IN ['closed', 'dismissed']
  MATCH path = (i)-[:INVOLVES]->(e) RETURN path LIMIT 1
} AS incidents;
