// Events that are nodes. What `train nodes` may have written on them goes.
UNWIND range(0, size($ids) - 1) AS i
MATCH (e) WHERE id(e) = $ids[i] AND e.<<our entityId>> = $keys[i] AND e.<<our dataset>> = $dataset
WITH e, i, $reasons[i] IS NOT NULL AS flagged
SET e += {
  <<our threatScore>>: $scores[i], <<our predictedType>>: $types[i], <<our reasons>>: $reasons[i],
  <<our expectedLoss>>: $losses[i], <<our ring>>: null, <<our unflaggedBecause>>: null,
  <<our reviewRank>>: null,
  <<our provisionalLabel>>: CASE WHEN flagged THEN toStringOrNull(e[$labelProperty]) END
}
WITH e, flagged WHERE flagged <> e:<<our Flagged>>
FOREACH (_ IN CASE WHEN flagged THEN [1] END |
  SET e:<<our Flagged>>, e.<<our flaggedSince>> = datetime())
FOREACH (_ IN CASE WHEN NOT flagged THEN [1] END |
  REMOVE e:<<our Flagged>>, e.<<our flaggedSince>>)
