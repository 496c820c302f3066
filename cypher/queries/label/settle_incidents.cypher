// A benign verdict answers the entity's open incidents. Any other signal still raises a new one.
WITH [row IN $verdicts WHERE row.verdict = 'benign'] AS cleared
WITH cleared, [row IN cleared | row.key] AS keys WHERE size(keys) > 0
MATCH (i:Incident {dataset: $dataset})
WHERE i.signals IS NOT NULL AND i.entityId IN keys AND NOT toLower(trim(coalesce(toString(i.status), 'open'))) IN ['closed', 'dismissed']
WITH i, [row IN cleared WHERE row.key = i.entityId][0] AS row
SET i.status = 'dismissed', i.statusBy = row.by, i.statusAt = datetime(),
    i.note = coalesce(row.note, i.note)
