MATCH (i:Incident {dataset: $dataset, scope: 'internal'})
WHERE EXISTS { (i)-[:LED_TO]-() } AND NOT toLower(i.status) IN ['closed', 'dismissed']
RETURN DISTINCT i.entityId AS entityId
