-- One of our hosts gets into another for the first time. That says much where hosts seldom do so,
-- little of a host that administers many, and more if it pushes files there.
WITH firsts AS (
    SELECT *, row_number() OVER (PARTITION BY source ORDER BY first, target) - 1 AS earlier
    FROM hops JOIN parties ON id = source WHERE is_first AND is_internal AND NOT is_popular
), judged AS (  -- at first, every partner is new
    SELECT *, count(*) FILTER (earlier < $fewHosts) OVER (PARTITION BY port) - 1 AS others
    FROM firsts WHERE w > 0 AND first > $start + $habitShare * $span
)
SELECT source AS entity, target AS partner, port, first, last, [w] AS windows,
       list_distinct([target, account]) AS involved, $needed AS needed,
       needed * (rarity($hosts, first - $start, others) / (1 + earlier / 2)
                 + if(pushed >= $toolBytes, 0.25, 0)) AS weight
FROM judged WHERE weight >= $weakShare * needed
