// One statement, so one round trip. Events name their ends by position.
MATCH (d:Dataset {name: $dataset}), (import:Import {importId: $importId})
WHERE import.rows = $firstRow - 1  // or else the store was restored
SET d.revision = d.revision + 1, import.rows = $firstRow + size($sources) - 1
WITH d WHERE NOT d.dropping
CALL () {
  UNWIND range(0, size($keys) - 1) AS j
  MERGE (e:Entity {dataset: $dataset, entityId: $keys[j]})
  ON CREATE SET e:$($kinds[j]), e.importId = $importId
  FOREACH (score IN $entityScores[j] | SET e.threatScore = score)
  FOREACH (change IN $changes[j] | SET e += change)
  RETURN collect(e) AS ends
}
CALL (ends) {
  UNWIND range(0, size($sources) - 1) AS i
  WITH i, ends[$sources[i]] AS source, ends[$targets[i]] AS target
  CREATE (source)-[event:$($types[i]) <<properties>>]->(target)
  SET source:Sender, target:Receiver
  FOREACH (alert IN $alerts[i] | SET event += alert)
  FOREACH (_ IN CASE WHEN $predictedTypes[i] <> 'benign' THEN [1] END |
    SET source.flaggedEvents = coalesce(source.flaggedEvents, 0) + 1)
  WITH collect(id(event)) AS ids WHERE size(ids) > 0
  CREATE (:GraphwardenArrivals {dataset: $dataset, ids: ids})
}
CALL (ends) {
  UNWIND $uses AS use
  WITH ends[use[0]] AS source, use
  MERGE (identifier:Entity {dataset: $dataset, entityId: use[3]})
  ON CREATE SET identifier:Identifier:$(use[1]), identifier.value = use[2],
                identifier.importId = $importId
  MERGE (source)-[:USED]->(identifier)
}
FOREACH (e IN [j IN $raised WHERE ends[j].label IS NULL | ends[j]] |
  SET e:Flagged, e.flaggedSince = coalesce(e.flaggedSince, datetime()))
FOREACH (e IN [j IN $lowered | ends[j]] | REMOVE e:Flagged, e.flaggedSince)
FOREACH (receipt IN $receipts |
  CREATE (:GraphwardenReceipt {
    dataset: $dataset, key: receipt[0], digest: receipt[1], answer: receipt[2], at: datetime()
  }))
RETURN d.revision AS revision
