MATCH (e:Entity {<<our dataset>>: $dataset}) WHERE e.<<our entityId>> IN $keys
RETURN e.<<our entityId>> AS key, id(e) AS id
