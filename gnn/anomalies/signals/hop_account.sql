-- An account that has its usual places logs on from a new one, to a host that it never reached.
WITH pairs AS (
    SELECT account, source, target, min(time) AS time FROM logons
    WHERE success AND account NOTNULL GROUP BY ALL
), firsts AS (
    SELECT *, min(time) OVER (PARTITION BY account) AS since,
           time = min(time) OVER (PARTITION BY account, target) AS is_new_target,
           min(time) OVER (PARTITION BY account, source) AS here_since
    FROM pairs
), judged AS (
    SELECT *, dense_rank() OVER (PARTITION BY account ORDER BY here_since) - 1 AS earlier,
           count(DISTINCT (account, source)) OVER () - 1 AS others
    FROM firsts
    WHERE is_new_target AND time - here_since <= $pauseSeconds
      AND here_since > since + $habitShare * $span
)
SELECT source AS entity, target AS partner, -1 AS port, time AS first, time AS last,
       [window_of(time)] AS windows, [target, account] AS involved, $needed AS needed,
       needed * rarity((SELECT count(DISTINCT account) FROM pairs), time - $start, others)
           / (1 + earlier / 2) AS weight
FROM judged WHERE weight >= $weakShare * needed
