-- More ports of one host failed than answered.
SELECT source AS entity, target AS partner, -1 AS port, min(time) AS first, max(time) AS last,
       [w] AS windows, [target] AS involved, count(DISTINCT flows.port) AS count,
       count(DISTINCT flows.port) FILTER (failed) / count AS share,
       count * (2 * share - 1) - 1 AS weight, $needed AS needed
FROM flows WHERE NOT to_group GROUP BY source, target, w HAVING weight > 0
