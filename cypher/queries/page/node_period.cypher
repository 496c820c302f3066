// The earliest and the latest time among at most $most nodes of these kinds.
MATCH (item:<<kinds|>> {<<our dataset>>: $dataset})
WITH item LIMIT $most
WITH <<read>>.time AS time
RETURN min(time) AS first, max(time) AS last, count(*) AS seen
