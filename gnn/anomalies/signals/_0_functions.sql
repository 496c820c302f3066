-- The log of the odds against a count x, where m were expected.
CREATE MACRO surprise(x, m) AS if(x > m, x * ln(greatest(x, m) / m) - (x - m), 0);

-- The same for each of several tries, of which a share p succeeded, and q were expected to.
CREATE MACRO divergence(p, q) AS
    if(p > q, p * ln(greatest(p, q) / q) + (1 - p) * ln(greatest(1 - p, 1e-12) / (1 - q)), 0);

-- How seldom something happens that did so `others` more times among some hosts or accounts in so
-- many seconds. It is 1 at once in twenty of their days, if that is also at most twice a day in all:
-- among thousands, something rare happens every hour.
CREATE MACRO seldom(days, others) AS
    least(ln(1 + greatest(days, 0) / (greatest(others, 0) + 0.5)) / ln(21), 1.5);
CREATE MACRO rarity(subjects, seconds, others) AS
    (seldom(subjects * seconds / 86400, others)
        + seldom(least(subjects, 40) * seconds / 86400, others)) / 2;

-- Summed in order of time, this numbers the runs of events between pauses.
CREATE MACRO begins_run(gap, pause) AS coalesce(gap > pause, true)::INT;

CREATE MACRO window_of(time) AS least(greatest(
    floor((time - getvariable('origin')) / getvariable('window')), -getvariable('farthest')),
    getvariable('farthest'))::BIGINT;

CREATE MACRO block_of(time) AS floor(window_of(time) / getvariable('windowsPerBlock'))::BIGINT;

-- In an outbreak, nearly all of the server's clients are beacons. A popular site has other visitors,
-- and a service that most of our hosts take up is a new product.
CREATE MACRO is_rare_or_outbreak(clients, beacons) AS
    clients - beacons < greatest(getvariable('fewHosts'), getvariable('hosts') / 100)
    AND clients <= greatest(getvariable('fewHosts'), getvariable('hosts') / 2);
