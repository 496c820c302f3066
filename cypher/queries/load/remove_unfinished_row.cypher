// The row was loaded while its line was still being written. Its whole form has now arrived.
MATCH (source:Entity {dataset: $dataset})-[event]->(target)
WHERE event.importId = $importId AND event.row = $row
DELETE event
SET source:GraphwardenRelabel:GraphwardenRecheck, target:GraphwardenRecheck
WITH source
MATCH (i:Import {importId: $importId})
SET i.rows = i.rows - 1
