-- How regularly a host calls a partner in a block: by address, and again by domain, as a name may
-- have many addresses or share one. Outbound calls to what was widespread are left out.
WITH outbound AS (
    FROM flows WHERE from_us AND NOT to_group AND NOT is_infrastructure AND (NOT to_us OR $allInternal)
), candidates AS (
    SELECT source, target AS partner, false AS by_name, clients, * EXCLUDE (source, clients)
    FROM outbound WHERE NOT is_widespread
    UNION ALL
    SELECT source, domain, true, domain_clients, * EXCLUDE (source, clients)
    FROM outbound WHERE domain <> target AND NOT domain_was_common
    UNION ALL
    SELECT source, target, false, clients, * EXCLUDE (source, clients)
    FROM flows WHERE NOT from_us AND to_us AND NOT failed AND sent > 0 AND received > 0
), calls AS (
    SELECT source, partner, by_name, from_us, target, port, block, w, time, clients, sent, failed,
           was_common AND NOT by_name AS was_common,
           min(time) OVER (PARTITION BY source, partner, by_name) AS since,
           time - lag(time) OVER (PARTITION BY source, partner, by_name, port ORDER BY time) AS gap
    FROM candidates
    QUALIFY gap IS NULL OR gap >= $sameCallSeconds  -- flows that start together are one call
), paced AS (
    SELECT *, median(gap) OVER pair AS usual, median(sent) OVER pair AS size
    FROM calls WINDOW pair AS (PARTITION BY source, partner, by_name, port, block)
    QUALIFY count(gap) OVER pair >= $leastRhythmGaps
), judged AS (
    SELECT source AS entity, partner, by_name, from_us, port, block, usual, clients,
           min(time) AS first, max(time) AS last, min(since) AS since, list(DISTINCT w) AS windows,
           list(DISTINCT target) AS addresses, count(*) AS count, count(gap) AS gaps,
           bool_or(was_common) AS was_common,
           avg((abs(gap / usual - 1) < 0.5)::INT) AS regular,
           avg((abs(gap / usual - 1) < 0.65)::INT) AS loosely_regular,
           sqrt(avg((gap / usual - 1) ^ 2) FILTER (abs(gap / usual - 1) < 0.65)) AS spread,
           median(abs(gap / usual - 1)) AS jitter, avg(failed::INT) AS failed,
           avg((abs(sent - size) <= 0.5 * size)::INT) AS alike
    FROM paced GROUP BY source, partner, by_name, from_us, port, block, usual, clients
)
-- Of calls at random, 47% of the gaps are loosely regular, and those have a spread of 0.37.
-- `evidence` is the log of the odds against chance, less the log of the thousands of tries, and is
-- shrunk where the calls differ in size.
SELECT *, if(loosely_regular < 0.75, 0,
    (least(gaps, 60) * divergence(loosely_regular, 0.47)
         + (least(gaps, 60) * loosely_regular - 2) * ln(0.37 / least(greatest(spread, 0.1), 0.37))
    ) * (3 + alike) / 4 - greatest(ln(count(*) OVER (PARTITION BY from_us) / 1000), 0)) AS evidence
FROM judged
