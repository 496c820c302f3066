MERGE (r:Run {runId: $runId})
SET r += $properties
