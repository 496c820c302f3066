MATCH (part:GraphwardenIndex {dataset: $dataset})
CALL (part) { DELETE part } IN TRANSACTIONS OF 100 ROWS
