// The names of ours that the owner uses on these nodes' relationships. With $hasPredictions, what
// has the form of a prediction is a copy of one.
MATCH (n) WHERE id(n) IN $ids
CALL (n) {
  MATCH (n)-[link:<<our PREDICTED_LINK>>]-() WHERE NOT $hasPredictions OR link.runId IS NULL
  RETURN type(link) AS name
  UNION
  MATCH (n)-[event:<<types|>>]->()
  WHERE NOT ($hasPredictions AND type(event) IN $earlierTypes AND (
    event.<<our eventVerdict>> IS NOT NULL
    OR (event.<<our threatScore>> IS :: FLOAT NOT NULL
      AND event.<<our predictedType>> IS :: STRING NOT NULL)))
  UNWIND $ours AS name
  WITH name WHERE event[name] IS NOT NULL
  RETURN name
}
RETURN DISTINCT name
