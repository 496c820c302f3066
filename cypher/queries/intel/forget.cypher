// With $source null, those of every feed.
MATCH (n:Indicator {dataset: $dataset})
WHERE NOT n:Entity AND n.addedAt IS NOT NULL AND n.source = coalesce($source, n.source)
CALL (n) { DETACH DELETE n } IN TRANSACTIONS OF 10000 ROWS
