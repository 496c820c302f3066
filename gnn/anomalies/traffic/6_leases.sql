-- A machine that has moved between addresses takes their place, and so keeps its history.
CREATE OR REPLACE TABLE events AS
SELECT events.* REPLACE (coalesce(s.machine, source) AS source, coalesce(t.machine, target) AS target)
FROM events
ASOF LEFT JOIN holders s ON source = s.address AND time >= s.since
ASOF LEFT JOIN holders t ON target = t.address AND time >= t.since;

CREATE OR REPLACE TABLE logons AS
SELECT logons.* REPLACE (coalesce(s.machine, source) AS source, coalesce(t.machine, target) AS target)
FROM logons
ASOF LEFT JOIN holders s ON source = s.address AND time >= s.since
ASOF LEFT JOIN holders t ON target = t.address AND time >= t.since;

CREATE OR REPLACE TABLE lookups AS
SELECT lookups.* REPLACE (coalesce(machine, source) AS source)
FROM lookups ASOF LEFT JOIN holders ON source = address AND time >= since;
