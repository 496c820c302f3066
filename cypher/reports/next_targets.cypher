// The likely next targets, by the attacks that the 1,000 most urgent forecast links promise.
// Needs: links
// If empty: No forecast link is likely to be an attack.
// :param {dataset: 'demo', limit: 25}
MATCH (run:Run {dataset: $dataset, task: 'links', status: 'published'})
CALL (run) {
  MATCH (source)-[link:PREDICTED_LINK {runId: run.runId}]->(target) WHERE link.urgency > 0
  RETURN source, link, target ORDER BY link.runId DESC, link.urgency DESC LIMIT 1000
}
WITH target, sum(link.urgency) AS expected, collect(source.entityId) AS sources,
     collect(link.reasons)[0] AS reasons
RETURN target.entityId AS target, expected, target.forecastRisk AS forecastRisk,
       sources[..5] AS likelySources, reasons
ORDER BY expected DESC, target LIMIT $limit;
