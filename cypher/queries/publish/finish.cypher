MATCH (r:Run {dataset: $dataset, task: $task})
WHERE r.status IN ['publishing', 'published']
OPTIONAL MATCH (d:Dataset {name: $dataset})
SET r.status = CASE WHEN r.runId = $runId THEN 'published' ELSE 'superseded' END,
    r.finishedAt = coalesce(r.finishedAt, datetime()),
    r.publishedAt = CASE WHEN r.runId = $runId THEN datetime() ELSE r.publishedAt END,
    r.scoredFingerprint = CASE WHEN r.runId = $runId THEN d.fingerprint END
