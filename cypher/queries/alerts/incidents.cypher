// The incidents that are still to do, with their signals and partners, which the report lacks.
MATCH (i:Incident {dataset: $dataset})
WHERE i.incidentId IS NOT NULL
  AND NOT toLower(trim(coalesce(toString(i.status), 'open'))) IN ['closed', 'dismissed']
RETURN i.incidentId AS incidentId, i.entityId AS entityId, i.scope AS scope, i.score AS score,
       i.start AS start, i.end AS end, i.reasons AS reasons,
       coalesce(i.signals, []) AS signals, coalesce(i.techniques, []) AS techniques,
       COLLECT {
         MATCH (i)-[:INVOLVES]->(partner) WHERE partner.<<our entityId>> <> i.entityId
         RETURN partner.<<our entityId>> AS entityId ORDER BY entityId
       } AS partners
ORDER BY scope DESC, score DESC, incidentId
