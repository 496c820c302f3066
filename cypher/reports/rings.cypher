// Groups of linked suspects: members, shared identifiers, money moved inside, and known fraud.
// Needs: nodes
// If empty: No suspects are linked to each other.
// :param {dataset: 'demo', limit: 25}
MATCH (d:Dataset {name: $dataset})
MATCH (e:Entity {dataset: $dataset}) WHERE e.ring <= $limit
WITH d, e ORDER BY e.entityId
WITH d, e.ring AS ring, collect(e) AS members
CALL (d, members) {
  UNWIND members AS e
  CALL (d, e) {
    // An identifier, such as a phone, is of a kind that is not scored. One of over 50 users is none.
    MATCH (e)-[event]-(identifier:Entity)
    WHERE identifier.threatScore IS NULL
      AND none(kind IN d.transactionKinds WHERE kind IN labels(identifier))
      AND CASE WHEN d.attached THEN type(event) IN d.eventTypes AND event[coalesce(d.timeProperty, '')] IS NULL
               ELSE type(event) = 'USED' END
      AND COUNT { MATCH (identifier)-[use]-(user) WHERE type(use) = type(event) RETURN DISTINCT user LIMIT 51 } <= 50
    RETURN identifier.entityId AS identifier
    UNION
    // Where transactions are nodes, they may have the identifiers.
    UNWIND d.transactionKinds AS kind
    MATCH (e)-->(transfer)--(identifier:Entity)
    WHERE kind IN labels(transfer)
      AND any(named IN coalesce(d.identifierKinds, []) WHERE named IN labels(identifier))
      AND COUNT { MATCH (identifier)--()<--(user) WHERE user.threatScore IS NOT NULL RETURN DISTINCT user LIMIT 51 } <= 50
    RETURN identifier.entityId AS identifier
    UNION
    // On an attached graph, identifiers may also be properties.
    UNWIND coalesce(d.identifierProperties, []) AS name
    UNWIND [e] + [(e)-[event]->() | event]
      + [(e)-->(transfer) WHERE any(kind IN d.transactionKinds WHERE kind IN labels(transfer)) | transfer] AS holder
    RETURN name + ' ' + toStringOrNull(holder[name]) AS identifier
  }
  WITH identifier, count(DISTINCT e) AS users WHERE users > 1
  WITH identifier ORDER BY identifier
  RETURN collect(identifier) AS sharedIdentifiers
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
