// Draws each ring's core: up to seven members or shared identifiers, and the largest event of each pair.
// Needs: nodes
// If empty: No suspects are linked to each other.
// :param {dataset: 'demo', limit: 25}
MATCH (d:Dataset {name: $dataset})
MATCH (e:Entity {dataset: $dataset}) WHERE e.ring <= $limit
WITH d, e ORDER BY e.threatScore DESC, e.entityId
WITH d, e.ring AS ring, collect(e) AS members,
     [role IN coalesce(d.roles, []) WHERE role STARTS WITH 'amount=' | substring(role, 7)][0] AS amount
WITH ring, members, COLLECT {
  UNWIND members[..200] AS e
  MATCH path = (e)-[event]-(other:Entity)
  WHERE CASE
    WHEN other.threatScore IS NOT NULL AND none(kind IN d.transactionKinds WHERE kind IN labels(other))
      THEN type(event) IN d.eventTypes AND other.ring = ring AND startNode(event) = e AND other <> e
    WHEN d.attached THEN type(event) IN d.eventTypes AND event[coalesce(d.timeProperty, '')] IS NULL
    ELSE type(event) = 'USED'
  END
  WITH e, other, path ORDER BY coalesce(event[coalesce(amount, '')], 0) DESC
  WITH e, other, collect(path)[0] AS path
  WITH other, collect(path) AS paths
  WHERE other.ring IS NOT NULL OR (size(paths) > 1 AND COUNT { (other)<-[:USED]-() } <= 50)
  UNWIND paths AS path
  RETURN path LIMIT 500
} AS ties
// From a well-connected member, add in turn whoever has the most ties to those drawn so far.
WITH ring, members, ties, reduce(drawn = [], _ IN range(1, 7) | drawn + COLLECT {
  WITH [tie IN ties WHERE drawn = [] OR single(node IN nodes(tie) WHERE node IN drawn) | nodes(tie)] AS reach
  UNWIND reach[..100] AS ends
  UNWIND [node IN ends WHERE NOT node IN drawn] AS next
  WITH next, size([pair IN reach WHERE next IN pair]) AS links
  RETURN next ORDER BY links DESC, coalesce(next.threatScore, 1) DESC, next.entityId LIMIT 1
}) AS drawn
RETURN ring, size(members) AS size, coalesce(drawn[0], members[0]) AS centre,
       [tie IN ties WHERE all(node IN nodes(tie) WHERE node IN drawn)] AS paths
ORDER BY ring;
