MATCH (d:Dataset) WHERE d.revision IS NOT NULL
CALL (d) {
  MATCH (i:Import {dataset: d.name, holds: 'events', status: 'complete'}) RETURN sum(i.rows) AS rows
}
RETURN d.name AS name, d.revision AS revision, d.simulated AS simulated, d.attached AS attached,
       coalesce(d.prefix, '') AS prefix,
       CASE coalesce(d.prefix, '')
         WHEN '' THEN COUNT { (:Entity {dataset: d.name}) }
         ELSE COUNT { (e:Entity) WHERE e[d.prefix + 'dataset'] = d.name }
       END AS entities,
       rows - coalesce(d.expiredEvents, 0) AS events,
       COLLECT {
         MATCH (r:Run {dataset: d.name, status: 'published'})
         WHERE r.scoredRevision < d.revision AND NOT d.attached
         RETURN r.task ORDER BY r.task
       } AS stale,
       COLLECT {
         MATCH (i:Import {dataset: d.name, status: 'loading'}) RETURN 'load of ' + i.file AS step
         UNION ALL
         MATCH (i:Import {dataset: d.name, status: 'dropping'}) RETURN 'drop of ' + i.file AS step
         UNION ALL
         MATCH (r:Run {dataset: d.name, status: 'publishing'}) RETURN 'train ' + r.task AS step
       } + CASE WHEN d.dropping THEN ['drop'] ELSE [] END AS unfinished
ORDER BY name
