MATCH (e) WHERE id(e) IN $ids AND e.dataset = $dataset
RETURN <<columns>> AS columns
