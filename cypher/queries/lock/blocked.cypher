// A statement that runs IN TRANSACTIONS shows as blocked when its present batch is.
SHOW TRANSACTIONS YIELD transactionId, database, metaData, status, resourceInformation AS lock
WHERE metaData.graphwardenAttempt = $attempt AND status STARTS WITH 'Blocked'
  AND lock.waitTimeMillis >= 1000 * $seconds
RETURN transactionId AS id, database, status, lock.resourceType AS resourceType,
       lock.resourceIds[0] AS resourceId
