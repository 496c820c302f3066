-- More hosts failed than answered: on one port in a window, or among our own over a block.
WITH pairs AS (
    SELECT source, target, port, w, block, to_us, bool_and(failed) AS failed,
           min(time) AS first, max(time) AS last
    FROM flows WHERE NOT to_group AND NOT (is_shared AND NOT failed) AND port NOT IN (53, 123)
    GROUP BY ALL
), sweeps AS (
    SELECT source, port, w AS period, false AS slow, * EXCLUDE (source, port) FROM pairs
    UNION ALL
    SELECT source, -1, block, true, * EXCLUDE (source, port) FROM pairs WHERE to_us
), counted AS (
    SELECT source AS entity, port, slow, min(block) AS block, min(first) AS first, max(last) AS last,
           list(DISTINCT w) AS windows, list(DISTINCT target) FILTER (failed) AS involved,
           count(DISTINCT target) AS count, count(DISTINCT target) FILTER (failed) AS failures
    FROM sweeps GROUP BY source, port, slow, period
    HAVING 2 * failures > count
)
SELECT * EXCLUDE (failures, block), NULL::INT AS partner, failures / count AS share,
       if(slow, least(2 * failures - count, 10), 2 * failures - count) AS weight,
       if(slow OR port < 10000, $needed, $neededOnHighPorts) AS needed
FROM counted WHERE NOT slow OR 2 * failures - count >= $needed
QUALIFY NOT slow OR NOT bool_or(NOT slow AND weight >= needed) OVER (PARTITION BY entity, block)
