UNWIND $ids AS key
MATCH (e:Entity {dataset: $dataset, entityId: key})
WITH collect(e) AS items
RETURN <<columns>> AS columns
