// The rows that the report rings would have without a limit.
MATCH (e:Entity {<<our dataset>>: $dataset}) WHERE e.<<our ring>> IS NOT NULL
RETURN count(DISTINCT e.<<our ring>>) AS total
