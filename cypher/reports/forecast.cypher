// Whom the entity $entityId is likely to reach next, and why.
// Needs: links
// If empty: No new link is forecast for this entity.
// :param {dataset: 'demo', entityId: '10.1.0.10', limit: 25}
MATCH (e:Entity {dataset: $dataset, entityId: $entityId})-[link:PREDICTED_LINK]->(target)
RETURN target.entityId AS target, link.score AS score, link.threatScore AS threatScore,
       link.reasons AS reasons
ORDER BY score DESC, target LIMIT $limit;
