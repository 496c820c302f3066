// With $importIds null, all of the dataset's. What an abandoned load noted for others goes too.
MATCH (part:GraphwardenIndex|GraphwardenJournal|GraphwardenArrivals|GraphwardenHashes {dataset: $dataset})
WHERE $importIds IS NULL OR part.importId IN $importIds OR part.writtenBy IN $abandoned
CALL (part) { DELETE part } IN TRANSACTIONS OF 200 ROWS
