UNWIND $keys AS key
OPTIONAL MATCH (e:Entity {dataset: $dataset, entityId: key})
RETURN collect(coalesce(id(e), -1)) AS ids, collect(coalesce(e:Sender, false)) AS sends,
       collect(coalesce(e:Receiver, false)) AS receives,
       collect(coalesce(toStringOrNull(e.loadedLabel), '')) AS labels
