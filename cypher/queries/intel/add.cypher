UNWIND $indicators AS row
CREATE (n:Indicator {
  dataset: $dataset, kind: row.kind, value: row.value, source: row.source, file: row.file,
  description: row.description, addedAt: datetime(),
  validUntil: CASE WHEN row.validUntil IS NOT NULL
    THEN datetime({epochMillis: toInteger(row.validUntil * 1e3)}) END
})
