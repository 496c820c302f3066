SHOW TRANSACTIONS YIELD metaData, status
WHERE metaData.graphwardenLock = $name AND status = 'Running'
RETURN metaData.process AS process
