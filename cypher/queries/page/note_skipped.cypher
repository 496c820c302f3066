// A null reason clears the note. Where nothing changes, the node is not even locked.
MATCH (d:Dataset {name: $dataset})
WITH d, $task + 'SkippedBecause' AS property
WHERE coalesce(d[property], '') <> coalesce($reason, '')
SET d[property] = $reason
