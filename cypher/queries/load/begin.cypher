MERGE (d:Dataset {name: $dataset})
ON CREATE SET d.revision = 0
WITH d
UNWIND $imports AS properties
MERGE (i:Import {importId: properties.importId})
SET i += properties, i.dataset = $dataset, i.status = 'loading', i.startedAt = datetime()
