// Only in the dataset that the service has read, not in a later one of the same name.
MATCH (:Import {importId: $firstImport})
MERGE (i:Import {importId: $importId})
ON CREATE SET i.dataset = $dataset, i.file = 'serve', i.holds = 'events', i.rows = 0,
              i.status = 'complete', i.startedAt = datetime()
