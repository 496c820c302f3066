// Before the verdict itself is written, as one that is repeated keeps its time.
UNWIND $verdicts AS row
MATCH (e:Entity {<<our dataset>>: $dataset, <<our entityId>>: row.key})
WHERE any(kind IN $transactionKinds WHERE kind IN labels(e))
SET e.<<our verdictTime>> = coalesce(
  row.time, CASE WHEN e.<<our verdict>> = row.verdict THEN e.<<our verdictTime>> END, $present)
