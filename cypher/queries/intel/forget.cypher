// With $file null, those of every feed.
MATCH (n:Indicator {dataset: $dataset})
WHERE NOT n:Entity AND n.addedAt IS NOT NULL AND n.file = coalesce($file, n.file)
CALL (n) { DETACH DELETE n } IN TRANSACTIONS OF 10000 ROWS
