// The entities whose label is not that of their worst event, as after an edit in Cypher.
// One that has lost events to `drop --before` keeps what those had given it.
MATCH (d:Dataset {name: $dataset})
MATCH (e) WHERE id(e) IN $ids AND e.dataset = $dataset
  AND coalesce(e.labelSource, 'events') = 'events'
  AND coalesce(e.label, '') = coalesce(e.loadedLabel, '')
CALL (e) {
  MATCH (e)-[event:<<types|>>]->()
  WITH DISTINCT event.label AS written
  WITH toLower(toStringOrNull(written)) AS label WHERE NOT label IN $unknownLabels
  RETURN coalesce(max(CASE WHEN label IN $benignLabels THEN 1 ELSE 2 END), 0) AS worst
}
WITH d, e, worst, CASE WHEN e.label IS NULL THEN 0 WHEN e.label = 'benign' THEN 1 ELSE 2 END AS own
WHERE worst > own OR (worst < own AND d.expiredEvents IS NULL)
RETURN collect(e.entityId) AS keys
