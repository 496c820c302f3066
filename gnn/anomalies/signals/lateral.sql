-- One of our hosts reaches others of ours for the first time, far more than it usually does.
WITH windows AS (
    SELECT source, w, for_admins, min(time) AS first, max(time) AS last, list(target) AS involved,
           count(*) AS count, if(min(port) = max(port), min(port), -1) AS port
    FROM first_contacts GROUP BY ALL
), quick AS (  -- with the two windows before, so that a boundary does not hide a spree
    SELECT source, w, for_admins, min(first) OVER spree AS first, last,
           if(min(port) OVER spree = max(port) OVER spree, port, -1) AS port,
           flatten(list(involved) OVER spree) AS involved, (sum(count) OVER spree)::BIGINT AS count,
           3 * (sum(windows.count) OVER own - sum(windows.count) OVER spree) / $windows AS usual
    FROM windows
    WHERE w > 0  -- in the first window, every partner is new
    WINDOW own AS (PARTITION BY source, for_admins), spree AS (own ORDER BY w RANGE 2 PRECEDING)
)
SELECT source AS entity, NULL::INT AS partner, port, first, last, [w] AS windows, involved, count,
       usual / 3 AS usual,
       surprise(count * if(for_admins, 1, 0.25), quick.usual + 0.5)::DOUBLE AS weight,
       $needed AS needed
FROM quick WHERE weight > 0
UNION ALL
-- Slowly: a help desk fetches more than it sends, and an intruder pushes tools.
SELECT source, NULL, -1, min(time), max(time), list(DISTINCT w), list(target), count(*), NULL,
       least(sum(if(pushed, 1, -1)), 10) AS weight, $needed
FROM first_contacts
WHERE for_admins AND NOT in_team GROUP BY source, block HAVING weight >= $needed
