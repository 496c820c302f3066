// The earliest and the latest time among at most $most events.
MATCH (:Entity {<<our dataset>>: $dataset})-[item:<<types|>>]->()
WITH item LIMIT $most
WITH <<read>>.time AS time
RETURN min(time) AS first, max(time) AS last, count(*) AS seen
