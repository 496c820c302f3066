MATCH (e)-[r:<<types|>>]->() WHERE id(e) IN $ids AND e.dataset = $dataset
  AND r.importId IN $importIds AND r.recordHash IS NOT NULL
RETURN collect(id(r)) AS ids, collect(r.recordHash) AS hashes,
       collect(r.time.epochMillis * 1000) AS times
