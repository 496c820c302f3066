// Groups of linked suspects: members, shared identifiers, money moved inside, and known fraud.
// :param {dataset: 'demo', limit: 25}
MATCH (d:Dataset {name: $dataset})
MATCH (e:Entity {dataset: $dataset}) WHERE e.ring <= $limit
WITH d, e ORDER BY e.entityId
WITH d, e.ring AS ring, collect(e) AS members
CALL (d, members) {
  // An identifier, such as a phone, is of a kind that is not scored.
  WITH * WHERE size(d.scoredKinds) > 0
  UNWIND members AS e
  CALL (d, e) {
    MATCH (e)-[event]-(identifier:Entity) WHERE type(event) IN d.eventTypes
    RETURN identifier
    UNION
    // Where transactions are nodes, a small shop that several members pay links them too.
    UNWIND d.transactionKinds AS kind
    MATCH (e)--(transfer)-[event]-(identifier:Entity)
    WHERE kind IN labels(transfer) AND type(event) IN d.eventTypes
      AND coalesce(identifier.degree, 0) <= 200
    RETURN identifier
  }
  WITH * WHERE identifier.threatScore IS NULL
  WITH d, identifier, count(DISTINCT e) AS users
  WHERE users > 1 AND none(kind IN d.transactionKinds WHERE kind IN labels(identifier))
  WITH identifier ORDER BY identifier.entityId
  RETURN collect(identifier.entityId) AS sharedIdentifiers
}
CALL (d, members) {
  UNWIND members AS e
  CALL (d, e) {
    MATCH (e)-[event]->(other) WHERE other.ring = e.ring AND type(event) IN d.eventTypes
    RETURN event AS transfer
    UNION
    // Where transactions are nodes, they hold the amount.
    UNWIND d.transactionKinds AS kind
    MATCH (e)--(transfer)--(other) WHERE kind IN labels(transfer) AND other.ring = e.ring
    RETURN transfer
  }
  WITH DISTINCT d, transfer
  WITH transfer, coalesce(
    [role IN d.roles WHERE role STARTS WITH 'amount=' | substring(role, size('amount='))],
    // A dataset from before there were roles stores them with its next load or attach.
    COLLECT {
      UNWIND keys(transfer) AS key
      WITH key WHERE key =~ '(?i).*(amount|value|amt).*'
      RETURN key ORDER BY NOT key =~ '(?i)amount|amt', NOT key =~ '(?i).*(amount|amt).*', key
    }) AS columns
  WITH transfer, [value IN [key IN columns | transfer[key]] WHERE (value IS :: INTEGER NOT NULL | FLOAT NOT NULL)][0] AS amount
  WITH count(*) AS events, count(amount) AS amounts, sum(amount) AS total
  RETURN events, CASE WHEN amounts > 0 THEN total END AS moneyMoved
}
RETURN ring, size(members) AS size,
       size([e IN members
             WHERE NOT toLower(toString(coalesce(e.knownLabel, CASE WHEN e.importId IS NOT NULL THEN e.label END)))
               IN coalesce(d.benignLabels, ['benign']) + coalesce(d.unknownLabels, ['unknown'])]) AS knownThreats,
       events, moneyMoved, sharedIdentifiers, [e IN members | e.entityId] AS members
ORDER BY ring;
