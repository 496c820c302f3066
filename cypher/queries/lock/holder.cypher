SHOW TRANSACTIONS YIELD database, metaData, status
WHERE metaData.graphwardenLock = $name AND status = 'Running'
RETURN database, metaData.process AS process
