// The dataset may have been dropped during the delivery.
MATCH (d:Dataset {name: $dataset}) WHERE NOT coalesce(d.dropping, false)
UNWIND $parts AS marks
CREATE (:GraphwardenAlerts {dataset: $dataset, destination: $destination, marks: marks})
