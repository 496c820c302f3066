// Whether any of the owner's relationships may have a score or a verdict.
MATCH (n:Run|Verdict {dataset: $dataset})
WHERE n.eventId IS NOT NULL OR (n.task = 'events' AND NOT n.status IN ['evaluated', 'held'])
RETURN 1 LIMIT 1
