// A date over a day ahead of the clock is a mistake, unless all are.
CALL () {
  MATCH (:Entity {<<our dataset>>: $dataset})-[e:<<types|>>]->() RETURN <<columns>>.time AS time
  UNION ALL
  UNWIND $kinds AS kind
  MATCH (e:Entity {<<our dataset>>: $dataset}) WHERE kind IN labels(e)
  RETURN <<columns>>.time AS time
}
RETURN coalesce(max(CASE WHEN NOT $dated OR time <= timestamp() + 86400000 THEN time END), max(time)) AS time
