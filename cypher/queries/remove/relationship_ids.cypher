// With $importIds null, every relationship that starts at these entities.
MATCH (e)-[r]->()
WHERE id(e) IN $ids AND e.dataset = $dataset AND ($importIds IS NULL OR r.importId IN $importIds)
RETURN collect(id(r)) AS ids
