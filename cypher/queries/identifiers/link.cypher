// As for any entity, the id is the value, or `Kind:value` where another kind holds that.
UNWIND $values AS row
OPTIONAL MATCH (bare:Entity {dataset: $dataset, entityId: row.value})
OPTIONAL MATCH (spelled:Entity {dataset: $dataset, entityId: $kind + ':' + row.value})
WITH row, CASE WHEN spelled:<<kind>> OR NOT bare:<<kind>> THEN $kind + ':' + row.value
               ELSE row.value END AS key
MERGE (identifier:Entity {dataset: $dataset, entityId: key})
ON CREATE SET identifier:Identifier:<<kind>>, identifier.value = row.value,
              identifier.importId = $importId
WITH row, identifier
UNWIND row.users AS user
MATCH (e) WHERE id(e) = user AND e.dataset = $dataset
MERGE (e)-[:USED]->(identifier)
