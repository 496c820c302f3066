MATCH (source)-[e]->() WHERE id(e) IN $ids AND source.dataset = $dataset AND e.labelTime IS NULL
SET e.labelTime = $present
