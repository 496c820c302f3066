MATCH (part:GraphwardenAlerts {dataset: $dataset})
CALL (part) { DELETE part } IN TRANSACTIONS OF 200 ROWS
