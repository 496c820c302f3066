// The scored relationships that these nodes start, or receive from members.
MATCH (n)-[event:<<types|>>]-()
WHERE id(n) IN $ids AND event.<<our predictedType>> IS NOT NULL
  AND (startNode(event) = n OR startNode(event).<<our dataset>> = $dataset)
RETURN collect(DISTINCT id(event)) AS ids
