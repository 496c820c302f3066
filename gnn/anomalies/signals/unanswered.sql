-- A host's flows failed more often than not, by most to one partner.
WITH pairs AS (
    SELECT source, w, target, min(time) AS first, max(time) AS last, count(*) AS count,
           count_if(failed) AS failures, min(port) AS port, max(port) = min(port) AS one_port
    FROM flows WHERE NOT to_group AND NOT (is_shared AND failed AND from_us) GROUP BY ALL
)
SELECT source AS entity, target AS partner, if(one_port, port, -1) AS port, first, last,
       [w] AS windows, [target] AS involved, count, failures / count AS share,
       sum(2 * failures - count) OVER (PARTITION BY source, w) AS weight,
       -- Failures that are spread over many partners are a scan's.
       if(2 * failures - count >= $needed, $needed, 'inf'::DOUBLE) AS needed
FROM pairs
QUALIFY weight > 0
    AND row_number() OVER (PARTITION BY source, w ORDER BY 2 * failures - count DESC, target) = 1
