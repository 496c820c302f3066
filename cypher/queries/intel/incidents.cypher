// `settledUntil` is the time up to which a closed or dismissed one has dealt with its events.
MATCH (i:Incident {dataset: $dataset}) WHERE i.indicator IS NOT NULL
WITH i, toLower(trim(coalesce(toString(i.status), 'open'))) AS status
WITH i, status, CASE status WHEN 'closed' THEN i.end ELSE i.dismissedUntil END AS until
RETURN i.incidentId AS incidentId, i.entityId AS entityId, i.indicator AS indicator,
       CASE WHEN i.end IS :: ZONED DATETIME THEN i.end.epochMillis / 1e3 ELSE i.end END AS end,
       NOT status IN ['closed', 'dismissed'] AS isOpen, coalesce(i.forAllHosts, false) AS forAllHosts,
       coalesce(CASE WHEN until IS :: ZONED DATETIME THEN until.epochMillis / 1e3
                     ELSE toFloatOrNull(until) END, Infinity) AS settledUntil
