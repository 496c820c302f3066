// Of every database, as it is asked before the whole server is stopped.
SHOW TRANSACTIONS YIELD metaData WHERE metaData.graphwardenLock IS NOT NULL
RETURN metaData.process AS process
