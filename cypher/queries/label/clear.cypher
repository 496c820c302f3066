// An entity that is benign is in no ring, and its forecast links are no attacks.
UNWIND [row IN $verdicts WHERE row.verdict = 'benign'] AS row
MATCH (e:Entity {<<our dataset>>: $dataset, <<our entityId>>: row.key})
REMOVE e.<<our ring>>
WITH e
MATCH (e)-[link:<<our PREDICTED_LINK>>]->() WHERE link.threatScore IS NOT NULL
SET link.threatScore = 0.0, link.urgency = 0.0
