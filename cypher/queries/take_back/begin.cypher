MATCH (i:Import {importId: $importId})
SET i.status = 'dropping'
