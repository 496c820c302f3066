-- An outsider calls one of our hosts regularly and is answered, as by a web shell or a listening
-- implant. Monitors call on an exact timer, and those who guess passwords call login ports.
SELECT entity, partner, port, first, last, windows, [partner] AS involved, usual,
       evidence * (1 + ln(gaps / $leastInboundGaps)) * if(jitter >= 0.02, 1, 0.25) * alike AS weight,
       $needed AS needed
FROM rhythms
WHERE NOT from_us AND gaps >= $leastInboundGaps AND last - first >= $leastBeaconSeconds
  AND weight >= needed AND port NOT IN (21, 22, 23, 25, 53, 123, 445, 3389, 5060, 5900)
