// The owner may have a `reasons` or an `expectedLoss` from before Graphwarden wrote these.
MATCH ()-[event:<<types|>>]->() WHERE id(event) IN $ids
FOREACH (_ IN CASE
  WHEN event.<<our predictedType>> <> 'benign' AND event.<<our reasons>> IS :: LIST<STRING> NOT NULL
  THEN [1] END |
  REMOVE event.<<our reasons>>, event.<<our expectedLoss>>, event.<<our provisionalLabel>>)
FOREACH (_ IN CASE WHEN event.<<our predictedType>> IS NOT NULL THEN [1] END |
  REMOVE event.<<our threatScore>>, event.<<our predictedType>>)
FOREACH (_ IN CASE WHEN event.<<our eventVerdict>> IS NOT NULL THEN [1] END |
  REMOVE event.<<our eventVerdict>>, event.<<our verdictTime>>)
