// Every relationship that the dataset has added, wherever the owner may have moved its ends.
WITH COLLECT { MATCH (r:Run {dataset: $dataset}) RETURN r.runId } AS runIds
CALL (runIds) {
  MATCH ()-[link:<<our PREDICTED_LINK>>]->() WHERE link.runId IN runIds
  RETURN link
  UNION ALL
  MATCH (v:Verdict {dataset: $dataset})-[link:JUDGES]->() WHERE v.verdictId IS NOT NULL
  RETURN link
  UNION ALL
  MATCH (i:Incident {dataset: $dataset})-[link:INVOLVES]->() WHERE i.signals IS NOT NULL
  RETURN link
}
RETURN collect([id(link), id(startNode(link)), id(endNode(link))]) AS links
