// The sources with the most events that `train events` or the service takes for threats.
// Needs: events
// If empty: No event is flagged.
// :param {dataset: 'demo', limit: 25}
MATCH (e:Entity {dataset: $dataset}) WHERE e.flaggedEvents IS NOT NULL
WITH e ORDER BY e.dataset DESC, e.flaggedEvents DESC LIMIT $limit
CALL (e) {
  // A sample, so that a hub costs little.
  MATCH (e)-[event]->(target) WITH event, target LIMIT 500
  WHERE event.predictedType <> 'benign'
  RETURN collect(DISTINCT event.predictedType) AS types,
         collect(DISTINCT target.entityId)[..3] AS someTargets
}
RETURN e.entityId AS source, e.flaggedEvents AS flaggedEvents, types, someTargets;
