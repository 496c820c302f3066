// A row is [entityId, the properties to set, the label and its source if they change].
UNWIND $rows AS row
MATCH (e:Entity {dataset: $dataset, entityId: row[0]})
SET e += row[1], e:GraphwardenRecheck
WITH e, row[2] AS labelling
// A label that differs from the loaded one is an analyst's verdict, and stays.
WHERE labelling IS NOT NULL AND e.labelSource = 'table'
  AND coalesce(e.label, '') = coalesce(e.loadedLabel, '')
SET e.label = labelling[0], e.loadedLabel = labelling[0], e.labelSource = labelling[1],
    e:GraphwardenRelabel
