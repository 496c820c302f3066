-- One of our hosts calls an address that was not in common use, at plainly regular intervals.
WITH beacons AS (
    -- By chance, a third of the gaps are regular. Ordinary software's timers are exact, so an
    -- exact one counts for less, and here only if it is seen to start. On the web ports of a
    -- handful of hosts it does not count here, as nothing shows there which software is common.
    SELECT entity, partner, port, first, last, windows, [partner] AS involved, usual, clients,
           least(count - 1, 60) * (5 * regular - 4) * (3 + alike) / 4 / clients ^ 0.1
               * if(jitter >= 0.02, 1, if(since > $origin + 2 * greatest($window, usual), 0.25, 0))
               * (jitter >= 0.02 OR $hosts > 10 OR port NOT IN (80, 443))::INT AS weight,
           $needed AS needed
    FROM rhythms
    WHERE from_us AND NOT by_name AND NOT was_common AND port <> 53 AND gaps >= $leastBeaconGaps
      AND weight >= needed AND last - first >= $leastBeaconSeconds
)
SELECT * EXCLUDE (clients) FROM beacons
QUALIFY is_rare_or_outbreak(clients, count(DISTINCT entity) OVER (PARTITION BY partner))
