-- One of our hosts sends a rare outside destination far more than it usually sends to all.
WITH outbound AS (FROM flows WHERE from_us AND (NOT to_us OR $allInternal) AND NOT to_group),
habits AS (
    SELECT source, median(total) / 1e6 AS usual
    FROM (SELECT source, sum(sent) AS total FROM outbound GROUP BY source, w) GROUP BY source
)
SELECT source AS entity, target AS partner, arg_max(flows.port, sent) AS port, min(time) AS first,
       max(time) AS last, list(DISTINCT w) AS windows, [target] AS involved, sum(sent) / 1e6 AS count,
       usual, (sum(sent) - 5 * sum(received)) / 1e6 / (usual + 1) AS weight, $needed AS needed
FROM outbound AS flows JOIN habits USING (source)
WHERE NOT is_shared GROUP BY source, target, block, usual HAVING weight >= needed
