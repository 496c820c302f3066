MATCH (source)-[event]->(target) WHERE id(event) IN $ids AND event.importId IN $importIds
WITH source, event, target, event.importId AS importId, event.label = source.loadedLabel AS gaveLabel
DELETE event
SET source:GraphwardenRecheck, target:GraphwardenRecheck
FOREACH (_ IN CASE WHEN gaveLabel THEN [1] END | SET source:GraphwardenRelabel)
WITH importId, count(*) AS deleted
MATCH (i:Import {importId: importId})
SET i.rows = i.rows - deleted
