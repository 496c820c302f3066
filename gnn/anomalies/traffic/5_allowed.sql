-- What the user has allowed is no evidence. An allowed domain covers a flow only if it really went
-- there: a proxy was asked for it, or DNS gave that address for it.
CREATE TEMPORARY MACRO is_within(name, domain) AS name = domain OR suffix(name, '.' || domain);

CREATE TEMPORARY TABLE allowed_flows AS
SELECT events.rowid AS id, source, target, domain FROM events
WHERE source IN (SELECT id FROM parties WHERE is_allowed)
   OR target IN (SELECT id FROM parties WHERE is_allowed)
   OR name IS NULL AND target IN (SELECT id FROM parties WHERE is_allowed_target)
   OR port IN (SELECT port FROM allowed_services WHERE host IS NULL AND name IS NULL)
UNION ALL
SELECT events.rowid, source, target, domain FROM events
JOIN allowed_services allowed ON target = host AND events.port = allowed.port
UNION ALL
SELECT events.rowid, source, target, domain FROM events JOIN (
    SELECT DISTINCT asked.name, allowed.port FROM (SELECT DISTINCT name FROM events) asked
    JOIN allowed_services allowed ON is_within(asked.name, allowed.name)
) allowed ON events.name = allowed.name
WHERE is_confirmed AND coalesce(allowed.port = events.port, true);

CREATE TEMPORARY TABLE allowed_lookups AS
SELECT rowid AS id, source, domain FROM lookups
WHERE source IN (SELECT id FROM parties WHERE is_allowed) OR name IN (
    SELECT asked.name FROM (SELECT DISTINCT name FROM lookups) asked
    JOIN allowed_services allowed ON is_within(asked.name, allowed.name) AND allowed.port IS NULL
);

CREATE TABLE allowed_pairs AS
SELECT source, target AS partner FROM allowed_flows
UNION SELECT source, domain FROM allowed_flows WHERE domain NOTNULL
UNION SELECT source, domain FROM allowed_lookups;

DELETE FROM events WHERE rowid IN (SELECT id FROM allowed_flows)
    OR source IN (SELECT id FROM parties WHERE is_group);
DELETE FROM lookups WHERE rowid IN (SELECT id FROM allowed_lookups);
DELETE FROM logons WHERE source IN (SELECT id FROM parties WHERE is_allowed)
    OR target IN (SELECT id FROM parties WHERE is_allowed);
