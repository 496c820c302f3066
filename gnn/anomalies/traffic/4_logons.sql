-- Windows and Kerberos name a computer, and flows give its address. DHCP and DNS tie the two.
CREATE TEMPORARY TABLE aliases AS
WITH sightings AS (
    SELECT split_part(name, '.', 1) AS short, address, time FROM leases WHERE name <> ''
    UNION ALL
    SELECT split_part(name, '.', 1), address, time FROM answers JOIN parties ON id = address
    WHERE is_internal AND NOT contains(key, ':')
)
SELECT id AS computer, address, if(time = min(time) OVER (PARTITION BY id), '-inf', time) AS since
FROM parties JOIN sightings ON split_part(key, '.', 1) = short
WHERE regexp_matches(key, '^[^:]*[a-z][^:]*$');

-- Zeek often leaves an NTLM failure blank. That means a failure where the server's successes show.
UPDATE logons SET success = false WHERE protocol = 'ntlm' AND success IS NULL
    AND target IN (SELECT target FROM logons WHERE protocol = 'ntlm' AND success);

-- Several logs may tell of one logon.
CREATE OR REPLACE TABLE logons AS
SELECT * FROM (
    SELECT logons.* REPLACE (
        coalesce(s.address, source) AS source, coalesce(t.address, target) AS target)
    FROM logons
    ASOF LEFT JOIN aliases s ON source = s.computer AND time >= s.since
    ASOF LEFT JOIN aliases t ON target = t.computer AND time >= t.since
    -- Computers' own accounts log on all day.
    ANTI JOIN (FROM parties WHERE suffix(key, '$') OR key = 'anonymous logon') ON id = account
) WHERE source <> target
WINDOW same AS (PARTITION BY source, target, account, success ORDER BY time, protocol)
QUALIFY coalesce(protocol = first(protocol) OVER same OR time - lag(time) OVER same > $clockSkew, true);
