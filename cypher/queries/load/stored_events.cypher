MATCH (source)-[e]->() WHERE id(e) IN $ids AND source.dataset = $dataset AND e.importId IS NOT NULL
WITH collect(e) AS items
RETURN <<columns>> AS columns
