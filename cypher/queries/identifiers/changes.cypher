// The identifiers of one kind that these entities have gained, and their USED that are outdated.
MATCH (e) WHERE id(e) IN $ids AND e.dataset = $dataset AND NOT e:Identifier
WITH e, COLLECT {
  CALL (e) {
    MATCH (e)-[event]->() WHERE event.importId IS NOT NULL
    UNWIND $columns AS column
    RETURN event[column] AS written
    UNION
    UNWIND $columns AS column
    RETURN e[column] AS written
  }
  WITH DISTINCT toStringOrNull(written) AS value WHERE NOT toLower(value) IN $placeholders
  RETURN value
} AS values, [(e)-[used:USED]->(identifier:<<kind>>) | [id(used), identifier.value]] AS stored
WITH e, [use IN stored WHERE NOT use[1] IN values | use[0]] AS outdated,
     [value IN values WHERE NOT value IN [use IN stored | use[1]]] AS gained
WHERE size(outdated) + size(gained) > 0
RETURN id(e) AS id, gained, outdated
