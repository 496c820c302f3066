MATCH (e) WHERE id(e) IN $ids
WITH id(e) AS id, COUNT { (e)-[:<<types|>>]->() } AS events
WHERE events > 0
RETURN collect(id) AS ids, collect(events) AS counts
