MATCH (d:Dataset {name: $dataset})
SET d.indexedIn = CASE WHEN $isValid THEN elementId(d) END
