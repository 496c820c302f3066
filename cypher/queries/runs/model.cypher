MATCH (r:Run {runId: $runId})
RETURN r.model AS model
