// A span that is null rules out no part.
MATCH (part:GraphwardenIndex {dataset: $dataset})
WHERE coalesce(part.latest >= $times[0] AND part.earliest <= $times[1], true)
  AND ($serials IS NULL OR part.lastSerial >= $serials[0] AND part.firstSerial <= $serials[1])
RETURN collect(id(part)) AS ids
