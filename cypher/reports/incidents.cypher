// The incidents that are still to do: those of your own entities first, then by score.
// :param {dataset: 'demo', limit: 25}
MATCH (i:Incident {dataset: $dataset}) WHERE NOT toLower(i.status) IN ['closed', 'dismissed']
RETURN i.incidentId AS incidentId, i.entityId AS entityId, i.status AS status, i.scope AS scope,
       i.score AS score, i.start AS start, i.end AS end, i.reasons AS reasons,
       i.techniques AS techniques
ORDER BY scope DESC, score DESC LIMIT $limit;
