-- One source logs on to many hosts in a row that it never reached, as tools do that map a domain.
WITH firsts AS (
    SELECT source, target, min(time) AS time, arg_min(account, time) AS account FROM logons
    WHERE success AND protocol <> 'kerberos' GROUP BY ALL
), numbered AS (
    SELECT *, sum(begins_run(gap, $guessPauseSeconds)) OVER (PARTITION BY source ORDER BY time) AS run
    FROM (SELECT *, time - lag(time) OVER (PARTITION BY source ORDER BY time) AS gap FROM firsts)
)
SELECT source AS entity, NULL::INT AS partner, -1 AS port, min(time) AS first, max(time) AS last,
       list(DISTINCT window_of(time)) AS windows,
       list_distinct(list(target) || list(account)) AS involved, count(*) AS weight, $needed AS needed
FROM numbered GROUP BY source, run
HAVING weight >= $needed AND first > $start + $habitShare * $span  -- at first, every host is new
