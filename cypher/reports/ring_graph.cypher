// Draws the five leading rings, with one event for each pair and the identifiers that they hold.
// :param {dataset: 'demo'}
MATCH (d:Dataset {name: $dataset})
MATCH (e:Entity {dataset: $dataset}) WHERE e.ring <= 5
MATCH path = (e)-[event]-(other:Entity)
WHERE (type(event) IN d.eventTypes OR (type(event) = 'USED' AND NOT d.attached))
  AND (other.threatScore IS NULL OR (other.ring = e.ring AND startNode(event) = e))
WITH e, other, collect(path)[0] AS path
WITH other, collect(path) AS paths
WHERE other.ring IS NOT NULL OR size(paths) > 1
UNWIND paths AS path
RETURN path LIMIT 200;
