-- The first window in which one of our hosts reached another on a port that few use.
WITH met AS (
    SELECT source, target, w, block, min(time) AS time, min(port) AS port,
           bool_or(port IN (-1, 22, 23, 135, 139, 445, 3389, 5900, 5985, 5986)) AS for_admins,
           sum(sent) > sum(received) AS pushed
    FROM flows
    WHERE from_us AND to_us AND NOT to_group AND NOT is_shared AND NOT failed
    GROUP BY ALL HAVING bool_or(is_first)
), circles AS (
    FROM met WHERE for_admins QUALIFY count(*) OVER (PARTITION BY source) <= 30
), likely AS (  -- links within a team: one host reaches both ends, or the target the source
    SELECT a.target AS source, b.target FROM circles a JOIN circles b USING (source)
    UNION SELECT target, source FROM circles
)
SELECT met.*, likely.source NOTNULL AS in_team FROM met LEFT JOIN likely USING (source, target)
