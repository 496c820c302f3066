// What a drawing says of each of its entities. On an attached graph, `label` is the owner's.
MATCH (e:Entity {<<our dataset>>: $dataset}) WHERE e.<<our entityId>> IN $keys
RETURN e.<<our entityId>> AS key, [kind IN $kinds WHERE kind IN labels(e)][0] AS kind,
       toStringOrNull(CASE WHEN $attached THEN coalesce(e.<<our verdict>>, e.<<our knownLabel>>)
                           ELSE coalesce(e.label, e.knownLabel) END) AS label,
       e:<<our Flagged>> AS isFlagged, e.<<our threatScore>> AS threatScore,
       e.<<our flaggedEvents>> AS flaggedEvents, coalesce(e.<<our reasons>>, []) AS reasons,
       COLLECT {
         MATCH (i:Incident {dataset: $dataset})
         WHERE i.entityId = e.<<our entityId>>
           AND NOT toLower(trim(coalesce(toString(i.status), 'open'))) IN ['closed', 'dismissed']
         RETURN coalesce(i.reasons, []) ORDER BY i.score DESC
       } AS incidents
