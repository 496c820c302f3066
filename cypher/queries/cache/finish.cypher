// It also deletes what killed commands have left.
OPTIONAL MATCH (commit:GraphwardenCommit {countedFor: $dataset})
WITH commit, commit.commandId = $commandId AS isOurs
DELETE commit
WITH count(CASE WHEN isOurs THEN 1 END) AS commits
OPTIONAL MATCH (d:Dataset {name: $dataset})
SET d.cacheStamp = $commandId
RETURN commits, d IS NOT NULL AS isStamped
