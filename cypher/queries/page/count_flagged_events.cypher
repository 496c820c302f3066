// The rows that the report flagged_events would have without a limit.
MATCH (e:Entity {<<our dataset>>: $dataset}) WHERE e.<<our flaggedEvents>> IS NOT NULL
RETURN count(e) AS total
