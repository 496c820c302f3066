-- One of our hosts calls a destination that few others use, at regular intervals.
WITH calls AS (
    SELECT source, target, port, block, w, time, clients, sent,
           min(time) OVER (PARTITION BY source, target) AS since,
           time - lag(time) OVER (PARTITION BY source, target, port ORDER BY time) AS gap
    FROM flows
    WHERE from_us AND NOT to_group AND NOT is_shared AND clients <= greatest($fewHosts, $hosts / 100)
      AND (NOT to_us OR $allInternal)
      -- Among a handful of hosts, nothing shows which web services are common.
      AND ($hosts > 10 OR port NOT IN (80, 443))
    QUALIFY gap IS NULL OR gap >= $sameCallSeconds  -- flows that start together are one call
), paced AS (
    SELECT *, median(gap) OVER pair AS usual, median(sent) OVER pair AS size
    FROM calls WINDOW pair AS (PARTITION BY source, target, port, block)
    QUALIFY count(gap) OVER pair >= $leastBeaconGaps
), judged AS (
    SELECT source AS entity, target AS partner, port, min(time) AS first, max(time) AS last,
           list(DISTINCT w) AS windows, [target] AS involved, count(*) AS count, usual, clients,
           min(since) AS since,
           avg((abs(gap / usual - 1) < 0.5)::INT) AS regular,
           median(abs(gap / usual - 1)) AS share,
           avg((abs(sent - size) <= 0.5 * size)::INT) AS alike
    FROM paced GROUP BY source, target, port, block, usual, clients
)
-- By chance, a third of the gaps are regular. Ordinary software's timers are exact, so an
-- exact one counts for less, and only if it is seen to start.
SELECT * EXCLUDE (regular, alike, clients),
       least(count - 1, 60) * (5 * regular - 4) * (3 + alike) / 4 / clients ^ 0.1
           * if(share >= 0.02, 1, if(since > $origin + 2 * greatest($window, usual), 0.25, 0))
           AS weight,
       $needed AS needed
FROM judged WHERE weight >= needed AND last - first >= $leastBeaconSeconds
