// A row is [internal id, firstLoadedAs, source, target]. A new end is of the old one's kind.
UNWIND $rows AS row
MATCH (oldSource)-[old]->(oldTarget) WHERE id(old) = row[0] AND old.firstLoadedAs = row[1]
MERGE (source:Entity {dataset: $dataset, entityId: row[2]})
ON CREATE SET source:$([kind IN $kinds WHERE kind IN labels(oldSource)]), source.importId = old.importId
MERGE (target:Entity {dataset: $dataset, entityId: row[3]})
ON CREATE SET target:$([kind IN $kinds WHERE kind IN labels(oldTarget)]), target.importId = old.importId
CREATE (source)-[moved:$(type(old))]->(target)
SET moved = properties(old)
DELETE old
FOREACH (e IN [oldSource, oldTarget, source, target] | SET e:GraphwardenRecheck)
FOREACH (e IN CASE WHEN source <> oldSource AND moved.label IS NOT NULL THEN [source, oldSource] END |
  SET e:GraphwardenRelabel)
WITH collect(id(moved)) AS ids WHERE size(ids) > 0
CREATE (:GraphwardenArrivals {dataset: $dataset, ids: ids})
