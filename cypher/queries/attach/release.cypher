// Takes our labels and properties off these nodes. $cleared maps each property to null.
UNWIND $nodes AS row
MATCH (n) WHERE id(n) = row.id
  AND coalesce(n.<<our dataset>> = row.dataset, n:Entity OR n:<<our Flagged>>)
SET n += $cleared, n.<<our dataset>> = row.ownersDataset
REMOVE n:<<our Flagged>>
FOREACH (_ IN CASE WHEN $marksThreats THEN [1] END | REMOVE n:<<our Threat>>)
WITH n, row, [other IN $others WHERE n[other.prefix + 'dataset'] = other.name] AS holders
WHERE NOT row.hadEntityLabel
// Another dataset still needs :Entity, and the last to leave removes it.
FOREACH (other IN holders | SET n[other.prefix + 'wasEntity'] = null)
FOREACH (_ IN CASE WHEN holders = [] THEN [1] END | REMOVE n:Entity)
