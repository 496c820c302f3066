UNWIND $indicators AS row
MATCH (n:Indicator) WHERE elementId(n) = row.id AND n.dataset = $dataset
SET n.description = row.description,
    n.validUntil = CASE WHEN row.validUntil IS NOT NULL
      THEN datetime({epochMillis: toInteger(row.validUntil * 1e3)}) END
