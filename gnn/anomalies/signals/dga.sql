-- A host tries many domains that do not exist, as malware does that generates its servers' names.
-- Typing errors and mail servers give a few among many that resolve.
WITH tried AS (
    SELECT source, domain, min(time) AS time, bool_and(is_unknown) AS is_unknown
    FROM lookups JOIN parties ON id = domain WHERE is_public_domain
    GROUP BY source, domain, block_of(time)
), unknown AS (
    SELECT *, time - lag(time) OVER (PARTITION BY source ORDER BY time) AS gap FROM tried
    WHERE is_unknown AND domain NOT IN (SELECT domain FROM answers)
), numbered AS (
    SELECT *, sum(begins_run(gap, $pauseSeconds)) OVER (PARTITION BY source ORDER BY time) AS run
    FROM unknown
), runs AS (
    SELECT source, min(time) AS first, max(time) AS last, count(*) AS count, list(domain) AS involved,
           list(DISTINCT window_of(time)) AS windows
    FROM numbered GROUP BY source, run HAVING count >= $weakShare * $needed
)
SELECT source AS entity, NULL::INT AS partner, -1 AS port, first, last, windows, involved,
       count - (SELECT count(*) / 4 FROM tried WHERE tried.source = runs.source AND NOT is_unknown
                  AND time BETWEEN first AND last) AS weight,
       $needed AS needed
FROM runs WHERE weight >= $weakShare * needed
