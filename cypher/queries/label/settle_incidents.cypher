// A benign verdict answers the entity's open incidents. Any other signal still raises a new one.
// A later verdict of another kind gives those incidents their status back.
UNWIND $verdicts AS row
MATCH (e:Entity {<<our dataset>>: $dataset, <<our entityId>>: row.key})
MATCH (e)<-[:INVOLVES]-(i:Incident {dataset: $dataset, entityId: row.key}) WHERE i.signals IS NOT NULL
WITH i, row, toLower(trim(coalesce(toString(i.status), 'open'))) AS status
WHERE CASE row.verdict
  WHEN 'benign' THEN NOT status IN ['closed', 'dismissed']
  ELSE status = 'dismissed' AND i.statusBeforeVerdict IS NOT NULL
END
SET i.status = CASE row.verdict WHEN 'benign' THEN 'dismissed' ELSE i.statusBeforeVerdict END,
    i.statusBy = row.by, i.statusAt = datetime(), i.note = coalesce(row.note, i.note)
SET i.statusBeforeVerdict = CASE row.verdict WHEN 'benign' THEN status END
