MATCH (d:Dataset {name: $dataset})
UNWIND $verdicts AS row
MATCH (e:Entity {<<our dataset>>: $dataset, <<our entityId>>: row.key})
SET e.<<our verdict>> = row.verdict, e.<<our knownLabel>> = nullIf(row.verdict, 'unknown')
WITH d, e, row, NOT row.verdict IN ['benign', 'unknown'] AS isThreat
FOREACH (_ IN CASE WHEN d.marksThreats AND isThreat THEN [1] END | SET e:<<our Threat>>)
FOREACH (_ IN CASE WHEN d.marksThreats AND NOT isThreat THEN [1] END | REMOVE e:<<our Threat>>)
RETURN row.key AS key
