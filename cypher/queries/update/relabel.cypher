// The label that an entity takes from the events that it starts: their commonest threat, if any.
UNWIND $keys AS key
MATCH (e:Entity {dataset: $dataset, entityId: key})
REMOVE e:GraphwardenRelabel
WITH e WHERE NOT $undirected AND coalesce(e.labelSource, 'events') = 'events'
  AND coalesce(e.label, '') = coalesce(e.loadedLabel, '')
WITH e, COLLECT {
  MATCH (e)-[event]->() WHERE event.importId IS NOT NULL AND event.label IS NOT NULL
    // To clear one event says nothing of those that are still undecided.
    AND NOT CASE WHEN event.label = 'benign' AND event.labelSource IS NOT NULL
      THEN EXISTS { (e)-[other]->() WHERE other.row IS NOT NULL AND other.label IS NULL } ELSE false END
  WITH toString(event.label) AS written, count(*) AS events
  WHERE NOT toLower(written) IN $unknownLabels
  WITH CASE WHEN toLower(written) IN $benignLabels THEN 'benign' ELSE written END AS label, events
  RETURN label ORDER BY label = 'benign', events DESC, label DESC LIMIT 1
}[0] AS label
SET e.label = label, e.loadedLabel = label,
    e.labelSource = CASE WHEN label IS NOT NULL THEN 'events' END
WITH e WHERE label IS NOT NULL
REMOVE e:Flagged, e.flaggedSince
