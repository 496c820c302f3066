// Any one event, with its id and ends: a transaction node if there are such, else a relationship.
CALL () {
  UNWIND $kinds AS kind
  MATCH (e:Entity {<<our dataset>>: $dataset}) WHERE kind IN labels(e)
  WITH e LIMIT 1
  MATCH (source)-[paying:<<types|>>]-(e)-[:<<types|>>]-(target)
  WHERE none(kind IN $identifierKinds WHERE kind IN labels(source) + labels(target))
  RETURN e.<<our entityId>> AS eventId, source, target, properties(e) AS properties,
         [kind IN $kinds WHERE kind IN labels(e)][0] AS type
  ORDER BY endNode(paying) = e DESC LIMIT 1
  UNION ALL
  WITH $kinds AS kinds WHERE kinds = []
  MATCH (source:Entity {<<our dataset>>: $dataset})-[e:<<types|>>]->(target)
  WHERE target.<<our dataset>> = $dataset
    AND none(kind IN $identifierKinds WHERE kind IN labels(source) + labels(target))
  RETURN <<columns>>.eventId AS eventId, source, target, properties(e) AS properties, type(e) AS type
  LIMIT 1
}
RETURN eventId, source.<<our entityId>> AS source, target.<<our entityId>> AS target, type, properties
