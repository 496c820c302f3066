UNWIND $verdicts AS row
MATCH (source {<<our dataset>>: $dataset})-[e]->() WHERE elementId(e) = row.elementId
CREATE (:Verdict {
  verdictId: row.verdictId, dataset: $dataset, eventId: row.key, verdict: row.verdict,
  previous: e.<<our eventVerdict>>, threatScore: e.<<our threatScore>>, by: row.by, note: row.note,
  at: datetime()
})
SET e.<<our verdictTime>> = coalesce(
  row.time, CASE WHEN e.<<our eventVerdict>> = row.verdict THEN e.<<our verdictTime>> END, $present)
SET e.<<our eventVerdict>> = row.verdict
