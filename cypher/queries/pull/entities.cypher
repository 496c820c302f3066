MATCH (e) WHERE id(e) IN $ids AND e.<<our dataset>> = $dataset
RETURN <<columns>> AS columns
