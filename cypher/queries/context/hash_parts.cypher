MATCH (part:GraphwardenHashes {dataset: $dataset}) WHERE part.first <= $last AND part.last >= $first
MATCH (i:Import {importId: part.importId, status: 'complete'})
RETURN elementId(part) AS id, i.importId AS importId ORDER BY i.startedAt, i.place
