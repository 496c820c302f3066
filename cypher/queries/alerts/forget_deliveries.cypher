MATCH (part:GraphwardenAlerts {dataset: $dataset}) WHERE part.destination IS NOT NULL
DELETE part
