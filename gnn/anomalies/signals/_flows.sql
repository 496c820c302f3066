-- What every signal reads. `w` is the event's window, and `block` a run of windows, for slow attacks.
WITH pairs AS (
    SELECT source, target, port, bool_or(from_us) AS from_us, bool_and(failed) AS failed,
           min(time) AS since
    FROM events GROUP BY ALL
), habits AS (  -- what a host has done almost from its first flow is a habit
    SELECT *, since <= min(since) OVER (PARTITION BY source) + $habitShare * $windows * $window AS is_habit
    FROM pairs
), use AS (
    SELECT target, port, count(*) FILTER (from_us AND NOT failed) AS users FROM habits GROUP BY ALL
), clients AS (
    SELECT target, count(DISTINCT source) FILTER (from_us) AS clients,
           count(DISTINCT source) FILTER (from_us AND is_habit) AS old_clients
    FROM habits GROUP BY ALL
)
SELECT events.*, clients,
       least(greatest(floor((time - $origin) / $window), -$farthest), $farthest)::BIGINT AS w,
       floor(w / $windowsPerBlock)::BIGINT AS block,
       time = min(time) OVER (PARTITION BY source, target) AS is_first,
       -- A service that many of our hosts use, or DNS, DHCP or NTP.
       users > greatest($fewHosts, $hosts / 100) OR port IN (53, 67, 123) AS is_shared,
       -- One that many took up only later may be the server of an outbreak.
       old_clients > greatest($fewHosts, $hosts / 100) AS was_common
FROM events JOIN use USING (target, port) JOIN clients USING (target)
