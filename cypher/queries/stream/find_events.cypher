UNWIND $events AS row
MATCH (:Entity {dataset: $dataset, entityId: row.source})
      -[e {eventId: row.key}]->(:Entity {dataset: $dataset, entityId: row.target})
RETURN row.place AS place, properties(e) AS stored
