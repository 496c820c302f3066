// Events that are sent again. As in a load, an analyst's verdict stays.
UNWIND $events AS row
MATCH (source:Entity {dataset: $dataset, entityId: row.source})
      -[e {eventId: row.key}]->(:Entity {dataset: $dataset, entityId: row.target})
SET e += row.columns
WITH source, e, row WHERE row.label <> coalesce(e.label, '') AND e.labelSource IS NULL
SET e.label = row.label, e.labelTime = row.labelTime
REMOVE e.reasons, e.expectedLoss, e.provisionalLabel
