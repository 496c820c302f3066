MATCH (source:<<labels|>>)-[r:<<type>>]->(:<<labels|>>)
WHERE NOT (source:Entity AND source.importId IS NOT NULL AND source.dataset IS NOT NULL)
RETURN count(r) AS count
