// On an attached graph an entityId may change, so the relationship tells whose incident it is.
MATCH (i:Incident {dataset: $dataset})-[involves:INVOLVES]->(e)
WHERE i.runId = $runId AND e.<<our entityId>> = i.entityId AND involves.isSubject IS NULL
SET involves.isSubject = true
