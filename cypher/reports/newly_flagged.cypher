// The entities that the last `train nodes` or `predict`, or the service since, has flagged anew.
// Needs: nodes
// If empty: The last scoring has flagged nothing new that is still undecided.
// :param {dataset: 'demo', limit: 25}
MATCH (run:Run {dataset: $dataset, task: 'nodes', status: 'published'})
WITH max(run.scoredAt) AS since
MATCH (d:Dataset {name: $dataset})
CALL (d, since) {
  MATCH (e:Flagged {dataset: $dataset})
  WHERE e.threatScore IS NOT NULL AND e.flaggedSince >= since
    AND toLower(toString(coalesce(e.verdict, CASE WHEN e.importId IS NOT NULL THEN e.label END, 'unknown')))
      IN coalesce(d.unknownLabels, ['unknown'])
  RETURN e ORDER BY e.dataset DESC, e.threatScore DESC LIMIT $limit
}
RETURN e.entityId AS entityId, e.threatScore AS threatScore, e.previousScore AS previousScore,
       e.reasons AS reasons, e.flaggedSince AS flaggedSince;
