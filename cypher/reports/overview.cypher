// Draws the three leading incidents and, beside them, the likeliest undecided threats.
// Needs: nodes anomalies events
// If empty: Nothing needs attention: no incident is open, and nothing undecided is flagged.
// :param {dataset: 'demo'}
MATCH (d:Dataset {name: $dataset})
WITH d, COLLECT {
  MATCH (i:Incident {dataset: $dataset})
  WHERE NOT toLower(trim(coalesce(toString(i.status), 'open'))) IN ['closed', 'dismissed']
  WITH i ORDER BY i.scope DESC, i.score DESC, i.incidentId LIMIT 3
  MATCH path = (i)-[:INVOLVES]->(e) WHERE e.entityId = i.entityId
  RETURN {entity: e, why: i.reasons[0], paths: [path]}
} AS incidents
CALL (d, incidents) {
  UNWIND incidents AS finding
  RETURN finding
  UNION ALL
  MATCH (e:Flagged {dataset: $dataset})
  WHERE e.threatScore IS NOT NULL AND NOT e IN [finding IN incidents | finding.entity]
    AND toLower(toString(coalesce(e.verdict, CASE WHEN e.importId IS NOT NULL THEN e.label END, 'unknown')))
      IN coalesce(d.unknownLabels, ['unknown'])
  WITH e ORDER BY e.dataset DESC, e.threatScore DESC LIMIT 3
  RETURN {entity: e, why: e.reasons[0], paths: COLLECT {
    // Where there is room, its most suspect partner among those of its first events.
    MATCH path = (e)-[event]-(other:Entity)
    WHERE size(incidents) < 2 AND type(event) IN d.eventTypes AND other <> e
    WITH path, other LIMIT 2000
    RETURN path ORDER BY coalesce(other.threatScore, 0) DESC, other.entityId LIMIT 1
  }} AS finding
  UNION ALL
  // Where only events are flagged, the costliest of those.
  WITH * WHERE size(incidents) = 0 AND NOT EXISTS { (:Flagged {dataset: $dataset}) }
  MATCH (e:Entity {dataset: $dataset}) WHERE e.flaggedEvents IS NOT NULL
  MATCH path = (e)-[event]->()
  WHERE type(event) IN d.eventTypes AND event.reasons IS NOT NULL
    AND coalesce(event.eventVerdict, 'unknown') = 'unknown'
    AND coalesce(toStringOrNull(event[coalesce(d.labelProperty, '')]), 'unknown')
      IN coalesce(d.unknownLabels, ['unknown']) + [coalesce(event.provisionalLabel, '')]
  WITH e, event, path ORDER BY coalesce(event.expectedLoss, event.threatScore) DESC LIMIT 3
  RETURN {entity: e, why: event.reasons[0], paths: [path]} AS finding
}
RETURN finding.entity AS entity, finding.why AS why, finding.paths AS paths LIMIT 5;
