// Either the events, or with $context the records of names, logons and leases.
MATCH (e)-[r]->()
WHERE id(e) IN $ids AND e.dataset = $dataset AND r.importId IS NOT NULL
  AND (r.recordHash IS NOT NULL) = $context
  AND CASE WHEN $dated THEN r.time.epochMillis / 1e3 ELSE r.time END < $before
  // A machine's first lease of an address stays, as it says whose later events and incidents are.
  AND NOT (r:LEASED AND $context AND NOT EXISTS {
    (e)-[earlier:LEASED]->(host) WHERE host = endNode(r) AND earlier.time < r.time })
RETURN collect(id(r)) AS ids
