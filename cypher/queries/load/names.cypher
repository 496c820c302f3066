UNWIND range(0, size($keys) - 1) AS i
MATCH (e:Entity {dataset: $dataset, entityId: $keys[i]})
WITH e, coalesce(e.names, []) AS known, $names[i] AS found
SET e.names = (known + [name IN found WHERE NOT name IN known])[..$most]
RETURN count(e) AS hosts
