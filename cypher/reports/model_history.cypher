// Each run's held-out figure with its 90% interval, and how far the latest data lay from training's.
// `drift` is the population stability index of `driftIn`: above 0.25, check that, and train again.
// If empty: No model has been trained yet. Run: graphwarden train anomalies
// :param {dataset: 'demo', limit: 25}
MATCH (d:Dataset {name: $dataset})
MATCH (run:Run {dataset: d.name})
RETURN run.runId AS runId, run.task AS task, run.status AS status, run.startedAt AS trained,
       run.figure AS figure, run.heldOut AS heldOut, run.heldOutInterval AS heldOutInterval,
       run.bestBaseline AS bestBaseline,
       run.drift AS drift, run.driftIn AS driftIn, run.hitRate AS hitRate,
       run.status = 'published' AND NOT d.attached AND run.scoredRevision < d.revision AS stale
ORDER BY trained DESC LIMIT $limit;
