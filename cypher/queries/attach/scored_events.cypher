// The scored or judged relationships that these nodes start, or receive from members.
MATCH (n)-[event:<<types|>>]-()
WHERE id(n) IN $ids AND coalesce(event.<<our predictedType>>, event.<<our eventVerdict>>) IS NOT NULL
  AND (startNode(event) = n OR startNode(event).<<our dataset>> = $dataset)
RETURN collect(DISTINCT id(event)) AS ids
