MATCH (part:GraphwardenIndex {dataset: $dataset}) WHERE part.latest < $before
CALL (part) { DELETE part } IN TRANSACTIONS OF 100 ROWS
