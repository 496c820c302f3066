// Whether any event may have a score.
MATCH (r:Run {dataset: $dataset, task: 'events'}) WHERE NOT r.status IN ['evaluated', 'held']
RETURN 1 LIMIT 1
