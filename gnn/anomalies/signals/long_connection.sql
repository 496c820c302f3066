-- One of our hosts holds connections to a rare outside destination for most of the logs' span, or
-- for half a day. Chat and push services do too, so it counts double without a name where the host's
-- other flows have names, and double again off the ports of the web and of those services.
WITH logged AS (  -- the seconds that the logs cover, without their gaps
    SELECT count(DISTINCT floor(time / 300)) * 300 FROM flows
), named AS (
    SELECT source, avg((name NOTNULL)::INT) > 0.2 AS has_names FROM flows
    WHERE NOT to_us AND NOT to_group AND port <> 53 GROUP BY source
), long AS (
    SELECT *, port NOT IN (-1, 22, 80, 143, 443, 993,  -- unknown, SSH, web and mail
                           500, 1194, 4500, 51820,  -- VPNs
                           3478, 5222, 5223, 5228, 8883) AS is_odd,  -- calls, chat and push
           -- One that was open when the logs began was looked up before.
           name IS NULL AND time > $start + $nameSeconds
             AND (has_names OR $hasLookups AND NOT is_confirmed) AS is_nameless
    FROM flows LEFT JOIN named USING (source)
    WHERE duration >= $longSeconds AND from_us AND (NOT to_us OR $allInternal)
      AND NOT (to_group OR failed OR was_common OR is_infrastructure)
      AND clients <= greatest($fewHosts, $hosts / 100) AND (received > 0 OR NOT $hasBytes)
), judged AS (
    SELECT *, duration * if(is_odd, 2, 1) * if(is_nameless, 2, 1) AS counted,
           row_number() OVER (PARTITION BY source, target, port, block ORDER BY counted DESC) = 1
               AS is_longest
    FROM long
), pairs AS (
    SELECT source AS entity, target AS partner, arg_max(port, duration) AS port, block,
           min(time) AS first, max(time) AS last, list(DISTINCT w) AS windows, [target] AS involved,
           -- Among many hosts, a short capture is full of them.
           sum(counted) FILTER (is_longest)
               / least(greatest((FROM logged), 3600) * (1 + log10(greatest($hosts / 10, 1))), 43200)
                   AS strength
    FROM judged GROUP BY source, target, block HAVING strength >= $weakShare
)
-- They say less where the host, or others on that port, hold such connections to many.
SELECT * EXCLUDE (strength, block), $needed * least(strength, 4) / greatest(
           count(DISTINCT partner) OVER (PARTITION BY entity, block) / 2,
           count(DISTINCT partner) OVER (PARTITION BY port, block) / 2, 1) AS weight, $needed AS needed
FROM pairs QUALIFY weight >= $weakShare * needed
