-- Far more or fewer flows to one partner than usual. It raises the score, but on its own it is
-- no incident, and it counts for less the more partners the host has: being busy is no attack.
WITH pairs AS (
    SELECT source, target, w, count(*) AS count FROM flows WHERE NOT is_shared GROUP BY ALL
), judged AS (
    SELECT *, (sum(count) OVER (PARTITION BY source, target) - count) / $windows AS usual,
           count(*) OVER (PARTITION BY source, w) AS partners
    FROM pairs
)
SELECT source AS entity, [w] AS windows,
       max((surprise(count, usual + 0.25) + surprise(usual, count)) / partners) AS weight,
       $needed AS needed
FROM judged GROUP BY source, w HAVING weight > 0
