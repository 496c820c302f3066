// A row is [internal id, importId, row, the properties to set, whether the index must learn of it].
UNWIND $rows AS row
MATCH (source)-[e]->() WHERE id(e) = row[0] AND e.importId = row[1] AND e.row = row[2]
WITH source, e, row, e.label AS was
SET e += row[3]
// A first benign label changes nothing for a source that has a label already.
FOREACH (_ IN CASE
  WHEN coalesce(was, '') <> coalesce(e.label, '') AND coalesce(source.labelSource, 'events') = 'events'
   AND NOT (was IS NULL AND e.label = 'benign' AND source.loadedLabel IS NOT NULL) THEN [1] END |
  SET source:GraphwardenRelabel)
WITH collect(CASE WHEN row[4] THEN id(e) END) AS ids WHERE size(ids) > 0
CREATE (:GraphwardenArrivals {dataset: $dataset, ids: ids})
