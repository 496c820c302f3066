SHOW TRANSACTIONS YIELD transactionId, database, metaData, username, clientAddress
WHERE transactionId IN $ids
RETURN transactionId AS id, database, username, clientAddress, metaData.app AS app
