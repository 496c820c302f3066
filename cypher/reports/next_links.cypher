// Draws the most urgent forecast links. `threatScore` is the chance that one would be an attack.
// Needs: links
// If empty: No link is forecast.
// :param {dataset: 'demo', limit: 25}
MATCH (run:Run {dataset: $dataset, task: 'links', status: 'published'})
CALL (run) {
  MATCH (source)-[link:PREDICTED_LINK {runId: run.runId}]->(target) WHERE link.urgency IS NOT NULL
  RETURN source, link, target ORDER BY link.runId DESC, link.urgency DESC LIMIT $limit
}
RETURN source, target, link.score AS score, link.threatScore AS threatScore,
       link.reasons AS reasons, link;
