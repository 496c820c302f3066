-- One source fails to log on to one host again and again. A stale password fails too, but slowly.
WITH failures AS (
    SELECT *, time - lag(time) OVER (PARTITION BY source, target, account ORDER BY time) AS gap
    FROM logons WHERE NOT success
), runs AS (
    SELECT *, sum(begins_run(gap, $guessPauseSeconds))
                  OVER (PARTITION BY source, target, account ORDER BY time) AS run
    FROM failures
)
SELECT source AS entity, target AS partner, -1 AS port, min(time) AS first, max(time) AS last,
       list(DISTINCT window_of(time)) AS windows, list_distinct([target, account]) AS involved,
       count(*) AS weight, $needed AS needed
FROM runs GROUP BY source, target, account, run HAVING weight >= $weakShare * needed
