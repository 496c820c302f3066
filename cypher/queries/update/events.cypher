// A row is [internal id, importId, row, the properties to set, whether the index must learn of it].
UNWIND $rows AS row
MATCH (source)-[e]->() WHERE id(e) = row[0] AND e.importId = row[1] AND e.row = row[2]
WITH source, e, row, e.label AS was, e.labelTime AS wasKnown, keys(row[3]) AS changed
SET e += row[3]
// An analyst's verdict stays. A new label without a time is known from $present, if that is given.
FOREACH (_ IN CASE WHEN e.labelSource = 'analyst' THEN [1] END |
  SET e.loadedLabel = CASE WHEN 'label' IN changed THEN row[3].label ELSE e.loadedLabel END,
      e.label = was, e.labelTime = wasKnown)
FOREACH (_ IN CASE
  WHEN e.labelSource IS NULL AND 'label' IN changed AND NOT 'labelTime' IN changed THEN [1] END |
  SET e.labelTime = $present)
// A first benign label changes nothing for a source that has a label already.
FOREACH (_ IN CASE
  WHEN coalesce(was, '') <> coalesce(e.label, '') AND coalesce(source.labelSource, 'events') = 'events'
   AND NOT (was IS NULL AND e.label = 'benign' AND source.loadedLabel IS NOT NULL) THEN [1] END |
  SET source:GraphwardenRelabel)
WITH collect(CASE WHEN row[4] THEN id(e) END) AS ids WHERE size(ids) > 0
CREATE (:GraphwardenArrivals {dataset: $dataset, ids: ids})
