MATCH (n:<<label>>) WHERE NOT (n:Entity AND n.importId IS NOT NULL AND n.dataset IS NOT NULL)
RETURN count(n) AS count, count(CASE WHEN $also IN labels(n) THEN 1 END) AS also
