MATCH (n) WHERE id(n) IN $ids AND n.<<our dataset>> = $dataset
SET n:Entity
REMOVE n.<<our wasEntity>>
