// Null reasons take an event out of the queue. So does any change of its label from now on.
UNWIND range(0, size($ids) - 1) AS i
MATCH (source)-[e]->(target)
WHERE id(e) = $ids[i] AND id(source) = $sources[i] AND id(target) = $targets[i]
  AND source.<<our dataset>> = $dataset
SET e += {
  <<our reasons>>: $reasons[i], <<our expectedLoss>>: $losses[i],
  <<our provisionalLabel>>: CASE WHEN $reasons[i] IS NOT NULL THEN toStringOrNull(e[$labelProperty]) END
}
