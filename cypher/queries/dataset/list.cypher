MATCH (d:Dataset)
RETURN d.name AS name, d.revision AS revision, d.simulated AS simulated,
       COUNT { (:Entity {dataset: d.name}) } AS entities,
       COLLECT {
         MATCH (i:Import {dataset: d.name, status: 'loading'}) RETURN 'load of ' + i.file AS step
         UNION ALL
         MATCH (r:Run {dataset: d.name, status: 'publishing'}) RETURN 'train ' + r.task AS step
       } + CASE WHEN d.dropping THEN ['drop'] ELSE [] END AS unfinished
ORDER BY name
