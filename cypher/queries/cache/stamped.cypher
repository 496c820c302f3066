MATCH (d:Dataset {cacheStamp: $stamp})
RETURN d.name AS name
