-- One of our hosts calls a destination that was not in common use, at regular intervals.
WITH calls AS (
    SELECT source, target, port, block, w, time, clients, sent,
           min(time) OVER (PARTITION BY source, target) AS since,
           time - lag(time) OVER (PARTITION BY source, target, port ORDER BY time) AS gap
    FROM flows
    WHERE from_us AND NOT to_group AND NOT was_common AND (NOT to_us OR $allInternal)
      AND port NOT IN (53, 67, 123)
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
), beacons AS (
    -- By chance, a third of the gaps are regular. Ordinary software's timers are exact, so an
    -- exact one counts for less, and only if it is seen to start. On the web ports of a handful of
    -- hosts it does not count, as nothing shows there which software is common.
    SELECT * EXCLUDE (regular, alike),
           least(count - 1, 60) * (5 * regular - 4) * (3 + alike) / 4 / clients ^ 0.1
               * if(share >= 0.02, 1, if(since > $origin + 2 * greatest($window, usual), 0.25, 0))
               * (share >= 0.02 OR $hosts > 10 OR port NOT IN (80, 443))::INT AS weight,
           $needed AS needed
    FROM judged WHERE weight >= needed AND last - first >= $leastBeaconSeconds
)
-- In an outbreak, nearly all of the server's clients are beacons. A popular site has other visitors,
-- and a service that most of our hosts take up is a new product.
SELECT * EXCLUDE (clients) FROM beacons
QUALIFY clients - count(DISTINCT entity) OVER (PARTITION BY partner) < greatest($fewHosts, $hosts / 100)
    AND clients <= greatest($fewHosts, $hosts / 2)
