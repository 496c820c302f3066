// `$subject` finds what is judged, or gives a `refusal`. Like a command, this waits for the lock.
CALL () { MERGE (lock:GraphwardenLock {name: $lock}) DELETE lock }
CALL (id) {
$subject
}
CALL (*) {
  OPTIONAL MATCH (d:Dataset {name: $dataset})
  WITH d, trim($verdict) AS written, coalesce(d.threatTypes, []) + COLLECT {
    MATCH (type:ThreatType {dataset: $dataset}) WHERE NOT type.name IN d.threatTypes RETURN type.name
  } AS types
  RETURN written = '' OR toLower(written) IN [name IN types | toLower(name)] OR (
    toLower(written) =~ $hostile AND NOT toLower(written) =~ '(not?|non)[ _-]?.*'
  ) AS isType, CASE
    WHEN written <> '' THEN coalesce([name IN types WHERE toLower(name) = toLower(written)][0], written)
    WHEN size(types) = 1 THEN types[0]
    ELSE 'threat'
  END AS decision
}
CALL dbms.showCurrentUser() YIELD username
WITH id, present, decision, CASE
  WHEN id = $placeholder THEN 'Put an id in place of ' + $placeholder + '.'
  WHEN $isThreat AND NOT isType THEN 'Is ' + decision + ' a type of threat? Write one of this '
    + 'dataset, or one that says so, such as refund fraud.'
  ELSE refusal
END AS refusal, [subject.relabel] AS entityIds, [subject {
  .*, verdict: decision, by: username, note: nullIf(note, ''), verdictId: randomUUID()
}] AS decisions
CALL (*) {
  WITH * WHERE refusal IS NULL
$steps
  FINISH
}
RETURN coalesce(refusal + ' Nothing was recorded.', 'Recorded ' + id + ' as ' + decision + '.') AS result
