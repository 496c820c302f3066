MATCH (e)
WHERE id(e) IN $ids AND e.dataset = $dataset AND ($importIds IS NULL OR e.importId IN $importIds)
DETACH DELETE e
