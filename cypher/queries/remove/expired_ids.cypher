// Either the events, or with $context the records of names, logons and leases.
MATCH (e)-[r]->()
WHERE id(e) IN $ids AND e.dataset = $dataset AND r.importId IS NOT NULL
  AND (r.recordHash IS NOT NULL) = $context
  AND CASE WHEN $dated THEN r.time.epochMillis / 1e3 ELSE r.time END < $before
RETURN collect(id(r)) AS ids
