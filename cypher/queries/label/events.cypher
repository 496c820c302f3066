// As on an entity, `loadedLabel` keeps what the files say, so that later loads leave the verdict.
// A threat that was known already keeps its time.
UNWIND $verdicts AS row
MATCH (source {dataset: $dataset})-[e]->() WHERE id(e) = row.id
CREATE (:Verdict {
  verdictId: row.verdictId, dataset: $dataset, eventId: row.key, verdict: row.verdict,
  previous: e.label, threatScore: e.threatScore, by: row.by, note: row.note, at: datetime()
})
WITH source, e, row, CASE
  WHEN row.time IS NOT NULL THEN row.time
  WHEN e.label = row.verdict AND e.labelTime IS NOT NULL THEN null
  WHEN e.label = row.verdict AND row.verdict <> 'benign' AND coalesce(
    CASE WHEN $dated THEN e.time.epochMillis ELSE e.time END + $delay <= $present, true) THEN null
  ELSE $present
END AS time
SET e.loadedLabel = CASE WHEN e.labelSource = 'analyst' THEN e.loadedLabel ELSE e.label END
SET e.label = nullIf(row.verdict, 'unknown'), e.labelSource = 'analyst', e.labelTime = CASE
      WHEN row.verdict = 'unknown' THEN null
      WHEN time IS NULL THEN e.labelTime
      WHEN $dated THEN datetime({epochMillis: toInteger(time)})
      ELSE time
    END,
    source:GraphwardenRelabel
WITH e, row WHERE row.verdict <> 'unknown'
REMOVE e.reasons, e.expectedLoss, e.provisionalLabel
