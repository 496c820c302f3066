// A null score clears the prediction of an entity whose kind is not scored.
MATCH (d:Dataset {name: $dataset})
WITH coalesce(d.marksThreats, false) AS marks
UNWIND range(0, size($ids) - 1) AS i
MATCH (e) WHERE id(e) = $ids[i] AND e.<<our entityId>> = $keys[i] AND e.<<our dataset>> = $dataset
WITH e, i, marks, e.<<our threatScore>> AS previous, $scores[i] AS score, $flagged[i] AS flagged
SET e += {
  <<our previousScore>>: previous, <<our threatScore>>: score, <<our reasons>>: $reasons[i],
  <<our ring>>: nullIf($rings[i], 0), <<our knownLabel>>: nullIf($known[i], ''),
  <<our predictedType>>: CASE WHEN score IS NOT NULL THEN nullIf($types[i], '') END,
  <<our unflaggedBecause>>: nullIf($excluded[i], ''), <<our reviewRank>>: nullIf($reviewRanks[i], 0),
  <<our threatEmbedding>>: CASE WHEN score IS NOT NULL THEN $embeddings[i] END
}
FOREACH (_ IN CASE WHEN marks AND $threats[i] THEN [1] END | SET e:<<our Threat>>)
FOREACH (_ IN CASE WHEN marks AND NOT $threats[i] THEN [1] END | REMOVE e:<<our Threat>>)
WITH e, flagged WHERE flagged <> e:<<our Flagged>>
FOREACH (_ IN CASE WHEN flagged THEN [1] END |
  SET e:<<our Flagged>>, e.<<our flaggedSince>> = datetime())
FOREACH (_ IN CASE WHEN NOT flagged THEN [1] END |
  REMOVE e:<<our Flagged>>, e.<<our flaggedSince>>)
