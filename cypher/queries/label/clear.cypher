// An entity that is benign is in no ring, and its forecast links are no attacks.
UNWIND [row IN $verdicts WHERE row.verdict = 'benign'] AS row
MATCH (e:Entity {<<our dataset>>: $dataset, <<our entityId>>: row.key})
CALL (e) {
  MATCH (e)-[link:<<our PREDICTED_LINK>>]->() WHERE link.threatScore IS NOT NULL
  SET link.threatScore = 0.0, link.urgency = 0.0
}
WITH e.<<our ring>> AS ring, collect(e) AS cleared WHERE ring IS NOT NULL
MATCH (member:Entity {<<our dataset>>: $dataset, <<our ring>>: ring})
WITH cleared, collect(member) AS members
// One suspect alone is no ring.
FOREACH (leaving IN CASE WHEN size(members) - size(cleared) > 1 THEN cleared ELSE members END |
  REMOVE leaving.<<our ring>>)
