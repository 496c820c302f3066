// For each task, why it was last skipped, and its latest run that was held back.
MATCH (d:Dataset {name: $dataset})
UNWIND $tasks AS task
RETURN task, d[task + 'SkippedBecause'] AS skippedBecause, COLLECT {
  MATCH (r:Run {dataset: $dataset, task: task, status: 'held'})
  RETURN r {.startedAt, .heldBecause} ORDER BY r.startedAt DESC LIMIT 1
}[0] AS held
