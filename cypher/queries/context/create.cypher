// Each end is fetched once; the records name their ends by position.
UNWIND $keys AS key
MATCH (e:Entity {dataset: $dataset, entityId: key})
WITH collect(e) AS entities
WHERE size(entities) = size($keys)
UNWIND range(0, size($starts) - 1) AS i
WITH i, entities[$starts[i]] AS source, entities[$ends[i]] AS target
CREATE (source)-[:<<type>> <<properties>>]->(target)
RETURN count(*) AS created
