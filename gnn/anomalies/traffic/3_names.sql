-- Flows get the names that were asked for, and what went through a proxy or a resolver becomes
-- the client's.
INSERT INTO answers
SELECT source, time, domain, name, parties.id
FROM (SELECT *, unnest(string_split(answers, ' ')) AS address FROM lookups)
JOIN parties ON key = address;

-- Anybody can pose as a proxy. It is believed if it is ours, or if many of our hosts use it.
CREATE TEMPORARY TABLE proxies AS
SELECT server, port FROM requests JOIN parties ON id = server WHERE via_proxy
GROUP BY ALL HAVING bool_or(is_internal) OR count(DISTINCT source) > $fewHosts;

-- Inside a proxy's tunnel, TLS may claim another name than the proxy was told.
CREATE TEMPORARY TABLE asked AS
SELECT * REPLACE (proxies.server NOTNULL AND via_proxy AS via_proxy)
FROM requests LEFT JOIN proxies USING (server, port)
WHERE via_proxy OR proxies.server IS NULL;

-- A request belongs to the latest flow between its ports. Of a flow's requests, the first counts.
CREATE TEMPORARY TABLE named AS
SELECT flow.id, arg_min(asked, asked.time) AS request
FROM asked ASOF JOIN (SELECT rowid AS id, * FROM events) flow
  ON asked.source = flow.source AND asked.server = flow.target AND asked.port = flow.port
  AND coalesce(asked.source_port, 0) = flow.source_port AND asked.time + $clockSkew >= flow.time
WHERE asked.time <= flow.time + flow.duration + $clockSkew
GROUP BY flow.id;

UPDATE events SET
    name = request.name, domain = request.target, is_confirmed = request.via_proxy,
    target = if(request.via_proxy, request.target, events.target),
    port = if(request.via_proxy, coalesce(request.requested_port, -1), events.port)
FROM named WHERE events.rowid = named.id;

-- Without a log of flows, a host's requests stand in for them.
INSERT INTO events BY NAME
SELECT source, if(via_proxy, target, coalesce(server, target)) AS target, time, name,
       coalesce(if(via_proxy, requested_port, port), -1) AS port, target AS domain,
       via_proxy AS is_confirmed, 0 AS sent, 0 AS received, 0 AS duration, false AS failed
FROM asked WHERE source NOT IN (SELECT source FROM events);

-- Any other flow went to the name that its client last looked that address up for.
UPDATE events SET name = found.name, domain = found.domain
FROM (
    SELECT flow.id, answers.name, answers.domain
    FROM (SELECT rowid AS id, * FROM events WHERE name IS NULL) flow ASOF JOIN answers
      ON flow.source = answers.source AND flow.target = address
      AND flow.time + $sameInstant >= answers.time
) found WHERE events.rowid = found.id;

UPDATE events SET is_confirmed = true WHERE (domain, target) IN (SELECT (domain, address) FROM answers);

-- What a proxy did on a client's request is counted already. A flow without a name goes by time.
CREATE TEMPORARY TABLE relayed AS
SELECT server AS source, target AS domain, time FROM asked WHERE via_proxy
UNION ALL SELECT server, -1, time FROM asked WHERE via_proxy;

DELETE FROM events WHERE rowid IN (
    SELECT flow.id
    FROM (SELECT rowid AS id, * FROM events WHERE source IN (SELECT server FROM proxies)) flow
    ASOF JOIN relayed ON flow.source = relayed.source AND coalesce(flow.domain, -1) = relayed.domain
      AND flow.time + $clockSkew >= relayed.time
    WHERE flow.time - relayed.time <= if(flow.domain NOTNULL, $relaySeconds, $clockSkew)
      AND flow.port IN (SELECT 80 UNION SELECT 443 UNION SELECT requested_port FROM asked)
);

-- So is a lookup that a resolver or a proxy passed on, and one that a second sensor saw.
INSERT INTO resolvers
SELECT server FROM lookups WHERE server NOTNULL
GROUP BY server HAVING count(DISTINCT domain) > $fewHosts;

DELETE FROM lookups WHERE rowid IN (
    SELECT own.id FROM (SELECT rowid AS id, * FROM lookups) own ASOF JOIN (
        SELECT server, domain, time FROM lookups WHERE server <> source
        UNION ALL SELECT source, domain, time FROM relayed
    ) passed ON own.source = passed.server AND own.domain = passed.domain
      AND own.time + $clockSkew >= passed.time
    WHERE own.time - passed.time <= $relaySeconds
);

DELETE FROM lookups WHERE rowid IN (
    SELECT rowid FROM lookups
    QUALIFY time - lag(time) OVER (PARTITION BY source, name ORDER BY time, rowid) <= $clockSkew
);
