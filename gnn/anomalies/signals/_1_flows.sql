-- What most signals read. `w` is the event's window, and `block` a run of windows, for slow attacks.
WITH sided AS (
    SELECT events.* EXCLUDE (file), s.is_internal AS from_us, t.is_internal AS to_us,
           t.is_group AS to_group, t.is_public_resolver AS to_public_resolver
    FROM events JOIN parties s ON s.id = source JOIN parties t ON t.id = target
), pairs AS (
    SELECT source, target, port, domain, from_us, bool_and(failed) AS failed, min(time) AS since
    FROM sided GROUP BY ALL
), habits AS (  -- what a host has done almost from its first flow is a habit
    SELECT *, since <= min(since) OVER (PARTITION BY source) + $habitShare * $windows * $window
        AS is_habit
    FROM pairs
), use AS (
    SELECT target, port, count(DISTINCT source) FILTER (from_us AND NOT failed) AS users
    FROM habits GROUP BY ALL
), clients AS (
    SELECT target, count(DISTINCT source) FILTER (from_us) AS clients,
           count(DISTINCT source) FILTER (from_us AND is_habit) AS old_clients
    FROM habits GROUP BY ALL
), recursing AS (  -- resolvers of ours, which ask the servers of many domains
    SELECT source FROM pairs WHERE port = 53 AND NOT failed
    GROUP BY source HAVING count(DISTINCT target) > $leastNameServers
), domains AS (
    SELECT domain, count(DISTINCT source) FILTER (from_us) AS domain_clients,
           count(DISTINCT source) FILTER (from_us AND is_habit) > greatest($fewHosts, $hosts / 100)
               OR any_value(is_known_domain) AS domain_was_common
    FROM habits JOIN parties ON id = domain GROUP BY ALL
)
SELECT sided.*, clients, domain_clients, domain_was_common,
       window_of(time) AS w, floor(w / $windowsPerBlock)::BIGINT AS block,
       time = min(time) OVER (PARTITION BY source, target) AS is_first,
       -- A service that many of our hosts use.
       users > greatest($fewHosts, $hosts / 100) AS is_popular,
       is_popular OR port IN (53, 67, 123) AS is_shared,
       -- One that many took up only later may be the server of an outbreak.
       old_clients > greatest($fewHosts, $hosts / 100)
           OR coalesce(is_confirmed AND domain_was_common, false) AS was_common,
       clients > greatest($fewHosts, $hosts / 20) AND was_common
           OR coalesce(is_confirmed AND domain_was_common, false) AS is_widespread,
       -- DHCP, NTP, lookups, and ICMP's errors, whose type Zeek logs as the source port.
       port IN (67, 123) OR port = 53 AND (to_public_resolver OR target IN (FROM resolvers)
           OR source IN (FROM recursing))
           OR coalesce(source_port IN (3, 11), false) AS is_infrastructure
FROM sided JOIN use USING (target, port) JOIN clients USING (target) LEFT JOIN domains USING (domain)
