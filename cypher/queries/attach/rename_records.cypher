UNWIND $records AS row
MATCH (record) WHERE id(record) = row.id AND record.dataset = $dataset
SET record.entityId = row.entityId
