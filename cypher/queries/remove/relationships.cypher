MATCH (e)-[r]->()
WHERE id(r) IN $ids AND e.dataset = $dataset
DELETE r
