-- Who got into which of our hosts, in each window: a session on an administration port, or a logon.
-- File shares and ticket servers that many use count only where something was pushed to them.
WITH popular AS (
    SELECT target FROM logons WHERE success GROUP BY target
    HAVING count(DISTINCT source) > greatest($fewHosts, $hosts / 100)
       AND count(DISTINCT account) > greatest($fewHosts, $hosts / 100)
), contacts AS (
    SELECT source, target, time, port, NULL AS account, is_popular,
           if(sent > 4 * received, sent, 0) AS pushed
    FROM flows
    WHERE from_us AND to_us AND NOT to_group AND NOT failed
      AND (sent > $leastSessionBytes OR NOT $hasBytes)
      AND (port IN (22, 23, 3389, 5900, 5985, 5986)
           OR port IN (135, 139, 445) AND (NOT is_popular OR pushed >= $toolBytes))
    UNION ALL
    SELECT source, target, time, -1, account, target IN (FROM popular) AS is_popular, 0 FROM logons
    WHERE success AND protocol <> 'kerberos' AND (logon_type = 10 OR protocol = 'ssh' OR NOT is_popular)
)
SELECT source, target, window_of(time) AS w, min(time) AS first, max(time) AS last,
       coalesce(arg_min(port, time) FILTER (port >= 0), -1) AS port,
       arg_min(account, time) AS account, sum(pushed) AS pushed, bool_and(is_popular) AS is_popular,
       w = min(w) OVER pair AS is_first,
       is_first OR coalesce(w = min(w) FILTER (sum(contacts.pushed) >= $toolBytes) OVER pair, false)
           AS is_novel,
       $span / count(*) OVER pair AS usual_gap
FROM contacts GROUP BY source, target, w WINDOW pair AS (PARTITION BY source, target)
