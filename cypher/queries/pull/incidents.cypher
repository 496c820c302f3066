RETURN COLLECT {
  MATCH (i:Incident {dataset: $dataset}) WHERE i.signals IS NOT NULL
  RETURN i {
    .incidentId, .entityId, .signals, .forAllHosts, isMatch: i.indicator IS NOT NULL,
    dismissedUntil: CASE WHEN i.dismissedUntil IS :: ZONED DATETIME
      THEN i.dismissedUntil.epochMillis / 1e3 ELSE toFloatOrNull(i.dismissedUntil) END,
    status: toLower(trim(coalesce(toString(i.status), 'open'))),
    start: CASE WHEN i.start IS :: ZONED DATETIME THEN i.start.epochMillis / 1e3 ELSE i.start END,
    end: CASE WHEN i.end IS :: ZONED DATETIME THEN i.end.epochMillis / 1e3 ELSE i.end END
  } ORDER BY i.start, i.incidentId
} AS incidents, COLLECT {
  MATCH (r:Run {dataset: $dataset, task: 'anomalies'}) WHERE r.overBudget IS NOT NULL
  RETURN r.overBudget ORDER BY r.scoredAt DESC LIMIT 1
}[0] AS overBudget, COLLECT {
  MATCH (r:Run {dataset: $dataset, task: 'anomalies'}) RETURN max(r.seenUntil)
}[0] AS seenUntil, NOT EXISTS {
  MATCH (r:Run {dataset: $dataset, task: 'anomalies'}), (d:Dataset {name: $dataset})
  WHERE r.scoredRevision = d.revision
} AS hasChanged
