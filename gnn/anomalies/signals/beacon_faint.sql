-- The beacons that `beacon.sql` leaves: by name, of few calls, with heavy jitter, on port 53, or
-- with an exact timer. Ordinary software has those too, so a timer must run long, and then ranks
-- low. The more of them a host runs at once, the less each says, unless it is very busy.
WITH rare AS (
    SELECT *, jitter < 0.02 AS is_timer FROM rhythms
    WHERE from_us AND failed < 0.5 AND evidence >= $weakShare * $needed
      AND last - first >= $leastBeaconSeconds
    QUALIFY NOT was_common
            AND is_rare_or_outbreak(clients, count(DISTINCT entity) OVER (PARTITION BY partner))
        -- A site that has a few ordinary visitors may serve an intruder too, if the calls are new.
        OR clients <= $hosts / 20 AND since > $start + greatest(2 * usual, $habitShare * $span)
), crowded AS (
    SELECT *, (
        SELECT count(DISTINCT other.addresses[1]) FROM rare other
        WHERE other.entity = own.entity AND other.block = own.block
          AND other.first <= own.last AND other.last >= own.first) AS at_once
    FROM rare own
), beacons AS (
    SELECT entity, partner, by_name, addresses, port, first, last, windows, usual, clients,
           $needed * if(is_timer, least(gaps / $leastTimerGaps, 1), least(evidence / $needed, 3))
               * least(greatest(gaps / $busyGaps, 1) / at_once, 1) AS weight, $needed AS needed
    FROM crowded WHERE weight >= $weakShare * needed
), plain AS (
    SELECT entity, partner AS address, first, last FROM found_beacon
), by_name AS (  -- of one address, a name adds nothing unless that address is common
    FROM beacons own WHERE by_name AND NOT EXISTS (
        FROM (FROM plain
              UNION ALL SELECT entity, partner, first, last FROM beacons WHERE NOT by_name) other
        WHERE other.entity = own.entity AND [address] = addresses)
), by_address AS (
    FROM beacons own WHERE NOT by_name AND NOT EXISTS (
        FROM (FROM plain UNION ALL SELECT entity, unnest(addresses), first, last FROM by_name) other
        WHERE other.entity = own.entity AND address = partner
          AND other.first <= own.last AND other.last >= own.first)
)
SELECT * EXCLUDE (clients, addresses), list_distinct([partner] || addresses) AS involved
FROM (FROM by_name UNION ALL FROM by_address)
