// As on an entity, `loadedLabel` keeps what the files say, so that later loads leave the verdict.
// Times are in epoch milliseconds, or steps.
UNWIND $verdicts AS row
MATCH (source {dataset: $dataset})-[e]->() WHERE elementId(e) = row.elementId
CREATE (:Verdict {
  verdictId: row.verdictId, dataset: $dataset, eventId: row.key, verdict: row.verdict,
  previous: e.label, threatScore: e.threatScore, by: row.by, note: row.note, at: datetime()
})
WITH source, e, row, NOT row.verdict IN ['benign', 'unknown'] AS isThreat,
     NOT toLower(toString(coalesce(e.label, 'unknown'))) IN $benignLabels + $unknownLabels AS wasThreat,
     <<columns>> AS stored
WITH *, coalesce(stored.labelTime, stored.time + $delay) AS wasKnown
// A threat that was known already keeps its time, and one that is taken back keeps its past.
WITH *, coalesce(row.time, CASE
  WHEN isThreat AND wasThreat AND coalesce(wasKnown <= $present, true) THEN stored.labelTime
  WHEN e.label = row.verdict AND stored.labelTime <= $present THEN stored.labelTime
  ELSE $present
END) AS time
SET e.loadedLabel = CASE WHEN e.labelSource = 'analyst' THEN e.loadedLabel ELSE e.label END
SET e.wasThreatFrom = CASE WHEN isThreat THEN null WHEN wasThreat THEN wasKnown ELSE e.wasThreatFrom END,
    e.labelTime = CASE
      WHEN time IS NULL OR time = stored.labelTime THEN e.labelTime
      WHEN $dated THEN datetime({epochMillis: toInteger(time)})
      ELSE time
    END,
    e.label = nullIf(row.verdict, 'unknown'), e.labelSource = 'analyst', source:GraphwardenRelabel
FOREACH (_ IN CASE WHEN row.verdict = 'unknown' THEN [1] END | REMOVE e.labelSource, e.loadedLabel)
WITH e, row WHERE row.verdict <> 'unknown'
REMOVE e.reasons, e.expectedLoss, e.provisionalLabel
