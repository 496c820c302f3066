MATCH (part:GraphwardenIndex {dataset: $dataset})
WHERE (part.hasKeys OR NOT $withKeys)
  AND coalesce(part.latest >= $span[0] AND part.earliest <= $span[1], true)
RETURN collect(id(part)) AS ids
