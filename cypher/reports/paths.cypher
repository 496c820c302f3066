// The shortest path, of up to five events, from each leading threat to the asset $entityId.
// Events are followed in their direction, if they have one, and in their order in time.
// If empty: No leading threat reaches this entity within five events.
// :param {dataset: 'demo', entityId: '10.0.0.1', limit: 25}
MATCH (d:Dataset {name: $dataset})
MATCH (asset:Entity {dataset: $dataset, entityId: $entityId})
CALL (d) {
  MATCH (e:Entity {dataset: $dataset})
  WHERE e.threatScore IS NOT NULL AND e.unflaggedBecause IS NULL
  WITH e ORDER BY e.dataset DESC, e.threatScore DESC LIMIT 200
  WHERE e:Flagged
    OR NOT toLower(toString(coalesce(e.knownLabel, CASE WHEN e.importId IS NOT NULL THEN e.label END)))
      IN coalesce(d.benignLabels, ['benign']) + coalesce(d.unknownLabels, ['unknown'])
  RETURN e
  UNION
  MATCH (:ThreatType {dataset: $dataset})<-[:CLASSIFIED_AS]-(e) RETURN e LIMIT 200
  UNION
  MATCH (i:Incident {dataset: $dataset}) WHERE NOT toLower(trim(coalesce(toString(i.status), 'open'))) IN ['closed', 'dismissed']
  MATCH (e:Entity {dataset: $dataset, entityId: i.entityId}) RETURN e LIMIT 200
}
WITH d, asset, collect(e) AS threats
// Backwards from the asset, step by step: who can reach it, and how late they can set out. Each
// step goes on from the 2,000 entities that can set out latest.
WITH asset, threats, reduce(steps = [[{entity: asset, latest: null, events: []}]], _ IN range(1, 5) |
  steps + [COLLECT {
    WITH COLLECT {
      UNWIND steps[-1][..2000] AS onward
      WITH onward, onward.entity AS here, d.undirected OR size(d.transactionKinds) > 0 AS eitherWay
      MATCH (here)-[contact]-(there:Entity) WHERE there <> asset AND (eitherWay OR endNode(contact) = here)
      WITH DISTINCT onward, here, there, eitherWay
      UNWIND COLLECT {
        MATCH (here)-[event]-(there) WHERE type(event) IN d.eventTypes AND (eitherWay OR endNode(event) = here)
        // Where transactions are nodes, they hold the time.
        WITH event, coalesce(event[d.timeProperty],
          CASE WHEN size(d.transactionKinds) > 0 THEN there[d.timeProperty] END, onward.latest) AS time
        WHERE coalesce(time <= onward.latest, true)
        RETURN {entity: there, latest: time, events: [event] + onward.events} ORDER BY time DESC LIMIT 1
      } AS reach
      RETURN reach ORDER BY reach.entity.entityId, reach.latest DESC
    } AS ways
    UNWIND range(0, size(ways) - 1) AS place
    WITH ways[place] AS best, CASE WHEN place > 0 THEN ways[place - 1].entity END AS previous
    WHERE previous IS NULL OR previous <> best.entity
    RETURN best ORDER BY best.latest DESC
  }]) AS steps
UNWIND steps[1..] AS step
UNWIND [reach IN step WHERE reach.entity IN threats] AS reach
WITH asset, reach.entity AS e, min([size(reach.events), reach.events])[1] AS events
ORDER BY size(events), coalesce(e.threatScore, 0) DESC, e.entityId LIMIT $limit
MATCH path = shortestPath((e)-[*..5]-(asset)) WHERE all(event IN relationships(path) WHERE event IN events)
RETURN e.entityId AS threat, e.threatScore AS threatScore, length(path) AS steps, path
ORDER BY steps, coalesce(threatScore, 0) DESC, threat;
