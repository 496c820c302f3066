-- One of our hosts suddenly connects to another of ours again and again, as in guessing passwords.
WITH pairs AS (
    SELECT source, target, w, count(*) AS count, min(time) AS first, max(time) AS last,
           if(min(port) = max(port), min(port), -1) AS port
    FROM flows WHERE from_us AND to_us AND NOT to_group AND NOT is_shared AND NOT failed
      AND port IN (-1, 21, 22, 23, 445, 1433, 3306, 3389, 5432, 5900)  -- logins, or no port is known
    GROUP BY ALL
), sudden AS (
    SELECT *, (sum(count) OVER (PARTITION BY source, target) - count) / $windows AS usual
    FROM pairs QUALIFY count >= 50 AND count >= 8 * usual
), reach AS (
    SELECT source, count(DISTINCT target) AS targets FROM sudden GROUP BY source
)
SELECT sudden.source AS entity, target AS partner, port, first, last, [w] AS windows,
       [target] AS involved, count, usual, count - usual AS weight, $needed AS needed
FROM sudden JOIN reach own USING (source) LEFT JOIN reach other ON other.source = target
-- Where flows have no direction, the end that does this to more hosts is the one to blame.
WHERE own.targets >= coalesce(other.targets, 0)
