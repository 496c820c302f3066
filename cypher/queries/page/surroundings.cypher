// Whom each of these entities is tied to: by incidents, by events and by forecast links.
MATCH (e:Entity {<<our dataset>>: $dataset}) WHERE e.<<our entityId>> IN $keys
CALL (e) {
  MATCH (i:Incident {dataset: $dataset})
  WHERE i.entityId = e.<<our entityId>>
    AND NOT toLower(trim(coalesce(toString(i.status), 'open'))) IN ['closed', 'dismissed']
  WITH i ORDER BY i.score DESC
  RETURN collect(i) AS incidents
}
CALL (e) {
  // A hub shows partners from a sample of its events: the suspicious first, then the frequent.
  MATCH (e)-[event]-(other:Entity)
  WHERE type(event) IN $types AND other <> e AND other.<<our dataset>> = $dataset
  WITH event, other LIMIT $sample
  WITH other, count(*) AS events, count(CASE WHEN startNode(event) = e THEN 1 END) AS sent,
       count(CASE WHEN event.<<our predictedType>> <> 'benign' THEN 1 END) AS suspicious
  ORDER BY suspicious DESC, coalesce(other.<<our threatScore>>, 0) DESC, events DESC,
           other.<<our entityId>>
  RETURN collect({key: other.<<our entityId>>, sent: sent, received: events - sent}) AS partners
}
RETURN e.<<our entityId>> AS key, partners[..$most] AS partners, COLLECT {
  UNWIND incidents AS i
  MATCH (i)-[:LED_TO]->(later)
  RETURN DISTINCT later.entityId
} AS ledTo, COLLECT {
  UNWIND incidents AS i
  MATCH (i)-[:INVOLVES]->(other) WHERE other <> e AND other.<<our dataset>> = $dataset
  RETURN DISTINCT other.<<our entityId>> LIMIT $most
} AS involved, COLLECT {
  MATCH (e)-[link:<<our PREDICTED_LINK>>]->(other) WHERE link.score >= $leastChance
  RETURN link {.score, .reasons, source: e.<<our entityId>>, target: other.<<our entityId>>}
  ORDER BY link.score DESC LIMIT $most
} AS forecastsFrom, COLLECT {
  MATCH (e)<-[link:<<our PREDICTED_LINK>>]-(other) WHERE link.score >= $leastChance
  RETURN link {.score, .reasons, source: other.<<our entityId>>, target: e.<<our entityId>>}
  ORDER BY link.urgency DESC LIMIT $most
} AS forecastsTo
