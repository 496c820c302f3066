// The targets that several attackers of one threat type share, less those that everyone uses.
// If empty: No two known or flagged threats of one type share a target.
// :param {dataset: 'demo', limit: 25}
MATCH (d:Dataset {name: $dataset})
MATCH (e:Entity {dataset: $dataset})
WITH d, e, toString(coalesce(e.knownLabel, CASE WHEN e.importId IS NOT NULL THEN e.label END)) AS label
WITH d, e, CASE WHEN NOT toLower(label) IN coalesce(d.unknownLabels, ['unknown']) THEN label END AS known
WHERE NOT toLower(known) IN coalesce(d.benignLabels, ['benign']) OR (known IS NULL AND e:Flagged)
CALL (d, e) {
  WITH * WHERE none(kind IN d.transactionKinds WHERE kind IN labels(e))
  MATCH (e)-[event]->(target:Entity) WHERE type(event) IN d.eventTypes
    AND none(kind IN d.transactionKinds WHERE kind IN labels(target))
  RETURN e AS attacker, null AS payment, target
  UNION ALL
  // Where transactions are nodes, either the payer or the payment may be the threat.
  UNWIND d.transactionKinds AS kind
  MATCH (e)-[*0..1]->(payment:Entity) WHERE kind IN labels(payment)
  MATCH (attacker:Entity)-[paid]->(payment)-[event]->(target:Entity)
  WHERE e IN [attacker, payment] AND type(paid) IN d.eventTypes AND type(event) IN d.eventTypes
  RETURN attacker, payment, target
}
WITH coalesce(known, e.predictedType, 'threat') AS threatType, target,
     collect(DISTINCT attacker.entityId) AS attackers,
     count(*) - count(payment) + count(DISTINCT payment) AS events
WHERE size(attackers) > 1
// `share` is these attackers' part of all that reaches the target.
WITH *, toFloat(events) / coalesce(nullIf(target.inDegree, 0), COUNT { (target)<--() }) AS share
RETURN threatType, target.entityId AS target, size(attackers) AS attackerCount, events, share,
       attackers[..10] AS attackers
ORDER BY attackerCount * share DESC, threatType, target LIMIT $limit;
