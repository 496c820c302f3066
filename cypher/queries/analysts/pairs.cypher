// Draws the two entities that each row of a report names, and what is between them.
CALL () {
$report
}
MATCH (one:Entity {<<our dataset>>: $dataset, <<our entityId>>: $oneId})
MATCH (other:Entity {<<our dataset>>: $dataset, <<our entityId>>: $otherId})
RETURN one, other, COLLECT { MATCH path = (one)--(other) RETURN path LIMIT 5 } AS paths
