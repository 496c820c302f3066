MATCH (i:Import {dataset: $dataset, status: 'loading'})
DELETE i
WITH DISTINCT 1 AS once
CALL () {
  MATCH (t:ThreatType {dataset: $dataset}) WHERE NOT EXISTS { (t)--() }
  DELETE t
}
// An interrupted load may have updated entities, so what was computed from them is stale.
MATCH (d:Dataset {name: $dataset})
REMOVE d.featuresRevision
WITH d WHERE d.revision = 0
DELETE d
