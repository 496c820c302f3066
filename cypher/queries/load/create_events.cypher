// Each end is fetched and checked against its key once; events name their ends by position.
UNWIND range(0, size($ids) - 1) AS j
MATCH (e) WHERE id(e) = $ids[j] AND e.entityId = $keys[j] AND e.dataset = $dataset
WITH collect(e) AS ends
WHERE size(ends) = size($ids)
UNWIND range(0, size($sources) - 1) AS i
WITH i, ends[$sources[i]] AS source, ends[$targets[i]] AS target
CREATE (source)-[event:<<type>> <<properties>>]->(target)
WITH collect(id(event)) AS ids
CREATE (part:GraphwardenIndex {dataset: $dataset, importId: $importId, ids: ids})
SET part += $part
RETURN size(ids) AS created, CASE WHEN $returnsIds THEN ids ELSE [] END AS ids
