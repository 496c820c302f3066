-- What every signal reads. `w` is the event's window, and `block` a run of windows, for slow attacks.
WITH use AS (
    SELECT target, port, count(DISTINCT source) FILTER (from_us AND NOT failed) AS users
    FROM events GROUP BY ALL
), clients AS (
    SELECT target, count(DISTINCT source) FILTER (from_us) AS clients FROM events GROUP BY ALL
)
SELECT events.*, clients,
       least(greatest(floor((time - $origin) / $window), -$farthest), $farthest)::BIGINT AS w,
       floor(w / $windowsPerBlock)::BIGINT AS block,
       time = min(time) OVER (PARTITION BY source, target) AS is_first,
       -- A service that many of our hosts use, or DNS, DHCP or NTP.
       users > greatest($fewHosts, $hosts / 100) OR port IN (53, 67, 123) AS is_shared
FROM events JOIN use USING (target, port) JOIN clients USING (target)
