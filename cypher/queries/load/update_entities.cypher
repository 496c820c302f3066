UNWIND range(0, size($keys) - 1) AS i
MATCH (e:Entity {dataset: $dataset, entityId: $keys[i]})
SET e:<<labels>>, e += <<properties>>
WITH e, $labels[i] AS label, $labelSources[i] AS source
// A label that differs from the loaded one is an analyst's verdict, and stays.
WHERE coalesce(e.label, '') = coalesce(e.loadedLabel, '')
  AND CASE coalesce(e.labelSource, 'none')
        WHEN 'none' THEN source IS NOT NULL
        WHEN 'events' THEN source = 'table' OR (source = 'events' AND e.label = 'benign')
        WHEN 'table' THEN source = 'table' AND label IS NOT NULL
      END
SET e.label = label, e.loadedLabel = label, e.labelSource = source
