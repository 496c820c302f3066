-- A host looks up so many different names under one rare domain that they carry data. A content
-- network's many names are asked for again, and lead to addresses that are then called.
WITH rare AS (
    SELECT domain, key FROM lookups JOIN parties ON id = domain
    WHERE is_public_domain AND NOT is_known_domain GROUP BY ALL
    HAVING count(DISTINCT name) >= $leastTunnelNames * $weakShare
), names AS (
    SELECT source, domain, name, block_of(time) AS block, min(time) AS first, max(time) AS last,
           any_value(length(name) - length(key)) AS letters
    FROM lookups JOIN rare USING (domain)
    ANTI JOIN (SELECT name FROM flows WHERE port <> 53) USING (name)
    WHERE NOT regexp_matches(name, '^(\d+\.){4}|^_')  -- block lists, and service records
    GROUP BY ALL
), tunnels AS (
    SELECT source AS entity, domain AS partner, -1 AS port, min(first) AS first, max(last) AS last,
           list(DISTINCT window_of(first)) AS windows, [domain] AS involved, $needed AS needed,
           needed * least(count(*) / $leastTunnelNames, sum(letters) / $leastTunnelLetters, 100)
               AS weight
    FROM names GROUP BY source, domain, block 
    HAVING weight >= $weakShare * needed AND (median(last - first) < $nameSeconds
        OR weight >= 20 * needed)
)
-- A security product that asks for reputations over DNS does so on many hosts.
FROM tunnels QUALIFY count(DISTINCT entity)
    OVER (PARTITION BY partner) <= greatest($fewHosts, $hosts / 100)
