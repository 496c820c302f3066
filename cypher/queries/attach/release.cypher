// Takes back all that Graphwarden wrote on these nodes. $cleared maps each property to null.
MATCH (n) WHERE id(n) IN $ids AND n.<<our dataset>> = $dataset
CALL (n) {
  MATCH (n)-[link:<<our PREDICTED_LINK>>]-() WHERE link.runId IS NOT NULL
  DELETE link
}
WITH n, n.<<our wasEntity>> IS NULL AS gainedEntity
SET n += $cleared
REMOVE n:<<our Flagged>>
FOREACH (_ IN CASE WHEN gainedEntity THEN [1] END | REMOVE n:Entity)
