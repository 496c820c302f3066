UNWIND $verdicts AS row
MATCH (e:Entity {<<our dataset>>: $dataset, <<our entityId>>: row.key})
SET e.<<our verdict>> = row.verdict, e.<<our knownLabel>> = nullIf(row.verdict, 'unknown')
RETURN row.key AS key
