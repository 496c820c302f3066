-- One source fails to log on as several accounts that it never logged on as before. It counts for
-- more if one of them then succeeds, and for less behind a gateway, where other logons succeed.
WITH successes AS (
    SELECT source, account, min(time) AS since FROM logons WHERE success GROUP BY ALL
), failures AS (
    SELECT source, account, target, time, since,
           time - lag(time) OVER (PARTITION BY source ORDER BY time) AS gap
    FROM logons LEFT JOIN successes USING (source, account)
    WHERE NOT success AND account NOTNULL AND coalesce(time < since, true)
), numbered AS (
    SELECT *, sum(begins_run(gap, $pauseSeconds)) OVER (PARTITION BY source ORDER BY time) AS run
    FROM failures
), runs AS (
    SELECT source, min(time) AS first, max(time) AS last, list(DISTINCT account) AS accounts,
           list(DISTINCT target) AS targets, list(DISTINCT window_of(time)) AS windows,
           max(since) FILTER (since <= time + $pauseSeconds) AS broke_in
    FROM numbered GROUP BY source, run HAVING len(accounts) >= 3
), newcomers AS (  -- with one password for all, the account that has it never fails
    SELECT source, first, list(account) AS breached, min(since) AS first_in, max(since) AS last_in
    FROM runs JOIN successes USING (source)
    WHERE account NOTNULL AND since BETWEEN first - $guessPauseSeconds AND last + $guessPauseSeconds
    GROUP BY ALL
)
SELECT source AS entity, NULL::INT AS partner, -1 AS port, least(first, first_in) AS first,
       greatest(last, broke_in, last_in) AS last, windows,
       list_distinct(list_concat(targets, accounts, breached)) AS involved,
       len(accounts) * if(broke_in NOTNULL, 2, 1) - (
           SELECT count(DISTINCT account) / 2 FROM logons
           WHERE logons.source = runs.source AND success AND NOT list_contains(accounts, account)
             AND time BETWEEN runs.first - $pauseSeconds AND runs.last) AS weight,
       $needed AS needed
FROM runs LEFT JOIN newcomers USING (source, first) WHERE weight >= $weakShare * needed
