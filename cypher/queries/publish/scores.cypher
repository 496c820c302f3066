UNWIND range(0, size($ids) - 1) AS i
MATCH (e) WHERE id(e) = $ids[i] AND e.entityId = $keys[i] AND e.dataset = $dataset
WITH e, e.threatScore AS previous, $scores[i] AS score, $flagged[i] AS flagged
SET e += {previousScore: previous, threatScore: score}
WITH e, flagged WHERE flagged <> e:Flagged
FOREACH (_ IN CASE WHEN flagged THEN [1] END | SET e:Flagged, e.flaggedSince = datetime())
FOREACH (_ IN CASE WHEN NOT flagged THEN [1] END | REMOVE e:Flagged, e.flaggedSince)
