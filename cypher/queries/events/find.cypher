MATCH (:Entity {<<our dataset>>: $dataset})-[e:<<types|>>]->()
WITH e, <<columns>>.key AS key WHERE key IN $keys
RETURN key, id(e) AS id, elementId(e) AS elementId, null AS entityId, <<columns>>.time AS time
