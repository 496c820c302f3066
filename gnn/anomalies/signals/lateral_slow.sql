-- Over a block, one of our hosts pushes data to nearly every stranger that it reaches, where a help
-- desk fetches more than it sends. That shows with fewer hosts than `lateral.sql` needs.
WITH strangers AS (
    SELECT first_contacts.* FROM first_contacts
    JOIN parties s ON s.id = source JOIN parties t ON t.id = target
    WHERE for_admins AND NOT in_team AND w > 0
      AND regexp_replace(s.key, '\d+$', '') <> regexp_replace(t.key, '\d+$', '')  -- another subnet
)
SELECT source AS entity, NULL::INT AS partner, -1 AS port, min(time) AS first, max(time) AS last,
       list(DISTINCT w) AS windows, list(target) AS involved,
       least(count(*) * divergence(avg(pushed::INT), 0.25), 10) AS weight, $needed AS needed
FROM strangers ANTI JOIN (FROM found_lateral WHERE weight >= needed) ON entity = source
GROUP BY source, block HAVING weight >= $weakShare * $needed
