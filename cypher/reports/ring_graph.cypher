// Draws the five leading rings, with one event for each pair and the identifiers that they hold.
// :param {dataset: 'demo'}
MATCH (d:Dataset {name: $dataset})
MATCH (e:Entity {dataset: $dataset}) WHERE e.ring <= 5
MATCH path = (e)-[event]-(other:Entity)
WHERE CASE
  WHEN other.threatScore IS NOT NULL
    THEN type(event) IN d.eventTypes AND other.ring = e.ring AND startNode(event) = e
  WHEN d.attached THEN type(event) IN d.eventTypes AND event[coalesce(d.timeProperty, '')] IS NULL
  ELSE type(event) = 'USED'
END
WITH e, other, collect(path)[0] AS path
WITH other, collect(path) AS paths
WHERE other.ring IS NOT NULL OR (size(paths) > 1 AND COUNT { (other)<-[:USED]-() } <= 50)
UNWIND paths AS path
RETURN path LIMIT 200;
