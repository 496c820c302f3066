// Why a report has no rows: the first thing that it lacks, or else its own words.
RETURN CASE
  WHEN NOT EXISTS { (:Dataset {name: $dataset}) }
    THEN 'There is no dataset named ' + $dataset + ' on this server.'
  WHEN $entityId = $placeholder THEN 'Put an entityId in place of ' + $placeholder + '.'
  WHEN $entityId <> '' AND NOT EXISTS {
    (:Entity {<<our dataset>>: $dataset, <<our entityId>>: $entityId})
  } THEN 'Dataset ' + $dataset + ' has no entity ' + $entityId + '.'
  WHEN size($tasks) > 0 AND NOT EXISTS {
    (run:Run {dataset: $dataset, status: 'published'}) WHERE run.task IN $tasks
  } THEN 'Dataset ' + $dataset + ' has no model for this yet. Run: graphwarden train ' + $tasks[0]
  ELSE $otherwise
END AS why
