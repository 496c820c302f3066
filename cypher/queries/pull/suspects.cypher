MATCH (i:Incident {dataset: $dataset, scope: 'internal'})
WHERE EXISTS { (i)-[:LED_TO]-() } AND NOT toLower(trim(coalesce(toString(i.status), 'open'))) IN ['closed', 'dismissed']
RETURN DISTINCT i.entityId AS entityId
