// Each task's run in use, with its evaluation. One whose publishing was interrupted is the newer.
MATCH (r:Run {dataset: $dataset}) WHERE r.status IN ['publishing', 'published']
WITH r ORDER BY r.status DESC, r.startedAt DESC
WITH r.task AS task, collect(r)[0] AS r
RETURN task, r.runId AS runId, r.startedAt AS startedAt, r.metrics AS metrics, r.charts AS charts,
       r.copiedFrom AS copiedFrom, r.drift AS drift, r.driftIn AS driftIn,
       coalesce(size(r.overBudget), 0) AS overBudget,
       r.horizonStart AS horizonStart, r.horizonEnd AS horizonEnd
