// Frees these nodes' entityIds for others, as the uniqueness constraint allows no direct swap.
MATCH (n) WHERE id(n) IN $ids AND n.<<our dataset>> = $dataset
SET n.<<our entityId>> = elementId(n)
