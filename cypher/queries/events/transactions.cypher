// The payer is the party that points to the node or, if both or neither do, that of the first type.
MATCH (e) WHERE id(e) IN $ids AND e.<<our dataset>> = $dataset
  AND any(kind IN $kinds WHERE kind IN labels(e))
WITH e, COLLECT {
  MATCH (e)-[link:<<types|>>]-(party {<<our dataset>>: $dataset})
  WHERE none(kind IN $identifierKinds WHERE kind IN labels(party))
  RETURN party.<<our entityId>>
  ORDER BY startNode(link) = e, [place IN range(0, size($types)) WHERE $types[place] = type(link)]
} AS parties
RETURN collect([
  {eventId: e.<<our entityId>>, source: parties[0], target: parties[1]}, properties(e)
]) AS rows
