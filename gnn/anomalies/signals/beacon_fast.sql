-- One of our hosts calls a rare destination hundreds of times without a pause, saying much the same
-- each time. That is too fast for a timer to show, as with an agent whose operator is typing.
WITH calls AS (
    SELECT source, target, port, time, w, sent, received, clients,
           time - lag(time) OVER (PARTITION BY source, target, port ORDER BY time) AS gap
    FROM flows
    WHERE from_us AND (NOT to_us OR $allInternal)
      AND NOT (to_group OR failed OR was_common OR is_infrastructure)
      AND clients <= greatest($fewHosts, $hosts / 100)
    QUALIFY count(*) OVER (PARTITION BY source, target, port) >= $fastCalls * $weakShare
), runs AS (
    SELECT *, sum(begins_run(gap, $fastPauseSeconds))
                  OVER (PARTITION BY source, target, port ORDER BY time) AS run
    FROM calls
), sized AS (
    SELECT *, median(sent) OVER own AS usual_sent, median(received) OVER own AS usual_received
    FROM runs WINDOW own AS (PARTITION BY source, target, port, run)
), strobes AS (
    SELECT source AS entity, target AS partner, port, min(time) AS first, max(time) AS last,
           list(DISTINCT w) AS windows, [target] AS involved, count(*) AS count
    FROM sized GROUP BY source, target, port, run
    HAVING last - first >= $leastFastSeconds AND count >= $weakShare * $fastCalls
       AND avg((abs(sent - usual_sent) <= 0.5 * usual_sent
                AND abs(received - usual_received) <= 0.5 * usual_received)::INT) >= 0.8
)
-- Of a host that polls several, each says less.
SELECT *, $needed AS needed,
       needed * least(count / $fastCalls, 2) / count(DISTINCT partner) OVER (PARTITION BY entity) AS weight
FROM strobes QUALIFY weight >= $weakShare * needed
