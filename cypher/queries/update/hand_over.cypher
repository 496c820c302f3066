UNWIND keys($gains) AS importId
MATCH (i:Import {importId: importId})
SET i.rows = i.rows + $gains[importId]
