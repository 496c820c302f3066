MATCH (e) WHERE id(e) IN $ids
RETURN collect(e.entityId) AS keys
