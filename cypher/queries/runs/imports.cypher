// Only an import of the service grows, so only there do the rows so far matter.
MATCH (i:Import {dataset: $dataset, holds: 'events', status: 'complete'})
RETURN i.importId AS importId, i.startedAt AS startedAt,
       CASE WHEN i.contentHash IS NULL THEN i.rows END AS rows
ORDER BY startedAt, importId
