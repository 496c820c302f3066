MATCH (r:Run {dataset: $dataset, task: 'links', status: 'published'})
CALL (r) {
  MATCH (source)-[link:<<our PREDICTED_LINK>>]->(target)
  WHERE link.runId = r.runId AND link.urgency IS NOT NULL
  WITH COLLECT {
    MATCH (source)-[e:<<types|>>]->(target) RETURN <<columns>> AS event
    UNION ALL
    MATCH (source)<-[e:<<types|>>]-(target) WHERE $undirected RETURN <<columns>> AS event
    UNION ALL
    UNWIND $transactionKinds AS kind
    MATCH (source)-[:<<types|>>]->(e)-[:<<types|>>]->(target) WHERE kind IN labels(e)
    RETURN <<columns>> AS event
  } AS events
  // Where the forecast or the event has no time, it counts whenever it came.
  WITH any(event IN events WHERE
    coalesce(r.horizonStart <= event.time / $ticksPerUnit <= r.horizonEnd, true)) AS isHit
  RETURN count(*) AS links, sum(toInteger(isHit)) AS hits
}
// An attached graph does not say whether it has changed, so only a hit shows that it has.
WITH * WHERE links > 0 AND (hits > 0 OR NOT $attached)
SET r.gradedLinks = links, r.hits = hits, r.hitRate = toFloat(hits) / links
RETURN r.runId AS runId, links, hits
