MATCH (i:Import {dataset: $dataset, status: 'loading'})
SET i.status = 'complete', i.finishedAt = datetime()
