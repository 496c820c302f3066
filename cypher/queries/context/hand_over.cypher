MATCH ()-[r]->() WHERE id(r) IN $ids AND r.importId IN $importIds
SET r.importId = $heir
WITH count(CASE WHEN NOT r:RESOLVED_TO|CAME_FROM THEN 1 END) AS records
MATCH (i:Import {importId: $heir})
SET i.rows = i.rows + records, i.alreadyStored = i.alreadyStored - records
