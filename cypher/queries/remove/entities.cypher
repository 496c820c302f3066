MATCH (e) WHERE id(e) IN $ids AND e.dataset = $dataset
DETACH DELETE e
