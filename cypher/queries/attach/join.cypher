// A node whose key has changed since the census waits for the next one.
UNWIND $nodes AS row
MATCH (n:<<labels|>>) WHERE id(n) = row.id
  AND coalesce(left(toStringOrNull(n[$keyProperties[row.kind]]), $longestKey), '')
    = coalesce(row.key, '')
SET n += {
  <<our dataset>>: $dataset, <<our entityId>>: row.entityId, <<our wasEntity>>: row.wasEntity,
  <<our verdict>>: coalesce(n.<<our verdict>>, row.verdict),
  <<our knownLabel>>: coalesce(row.knownLabel, n.<<our knownLabel>>),
  <<our flaggedSince>>: CASE WHEN n:<<our Flagged>>
    THEN coalesce(n.<<our flaggedSince>>, datetime()) END
}
SET n:Entity
