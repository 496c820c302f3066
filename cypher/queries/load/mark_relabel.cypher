UNWIND $keys AS key
MATCH (e:Entity {dataset: $dataset, entityId: key})
SET e:GraphwardenRelabel
