// Creating or deleting a relationship locks its ends only while committing, when the wait can be
// neither seen nor ended. So this takes those locks first: of the nodes $ids, and of the targets
// of $forecastSources. A node with up to 50 relationships keeps them in one chain, which changes
// too. Setting and removing a property is Cypher's way to lock, and leaves no trace.
CALL () {
  MATCH (n) WHERE id(n) IN $ids RETURN n
  UNION
  MATCH (source)-[:<<our PREDICTED_LINK>>]->(n) WHERE id(source) IN $forecastSources RETURN n
}
WITH n ORDER BY id(n)
SET n.graphwardenLock = true
REMOVE n.graphwardenLock
WITH n WHERE COUNT { (n)--() } <= 60
MATCH (n)-[r]-()
REMOVE r.graphwardenLock
