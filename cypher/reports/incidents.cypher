// The incidents that are still to do: those of your own entities first, then by score.
// Needs: anomalies
// If empty: No incident is still to do.
// :param {dataset: 'demo', limit: 25}
MATCH (i:Incident {dataset: $dataset}) WHERE NOT toLower(trim(coalesce(toString(i.status), 'open'))) IN ['closed', 'dismissed']
RETURN i.incidentId AS incidentId, i.entityId AS entityId, i.score AS score, i.reasons AS reasons,
       i.status AS status, i.start AS start, i.end AS end, i.scope AS scope,
       i.techniques AS techniques
ORDER BY scope DESC, score DESC, incidentId LIMIT $limit;
