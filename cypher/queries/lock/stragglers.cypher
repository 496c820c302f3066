// What an earlier holder left running: the server may go on after its client is killed.
SHOW TRANSACTIONS YIELD transactionId, database, metaData, currentQuery, status
WHERE metaData.graphwardenUnder = $name
RETURN transactionId AS id, database,
       coalesce(currentQuery, '') <> '' OR status = 'Closing' AS busy
