MATCH (:Entity {<<our dataset>>: $dataset})-[e:<<types|>>]->()
UNWIND <<columns>>.keys AS key
WITH e, key WHERE key IN $keys
RETURN DISTINCT key, id(e) AS id, elementId(e) AS elementId, null AS entityId, <<columns>>.time AS time
