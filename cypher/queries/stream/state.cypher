// What tells the service that it must read the graph again. Revisions repeat after a drop or a
// restore, but the ids of imports never do.
MATCH (d:Dataset {name: $dataset}) WHERE NOT d.dropping
CALL (d) {
  WITH d WHERE NOT d.attached
  MATCH (i:Import {dataset: $dataset, status: 'complete'}) WHERE i.importId <> $importId
  WITH i ORDER BY i.startedAt, i.importId
  RETURN collect(i.importId) AS imports
}
RETURN d.revision AS revision, d.attached AS attached, imports[0] AS firstImport,
       imports[-1] AS lastImport,
       coalesce(COLLECT { MATCH (i:Import {importId: $importId}) RETURN i.rows }[0], 0) AS served,
       COLLECT {
         MATCH (r:Run {dataset: $dataset, status: 'published'}) WHERE r.task IN ['nodes', 'events']
         RETURN r.runId + toString(r.publishedAt) ORDER BY r.task
       } AS models
