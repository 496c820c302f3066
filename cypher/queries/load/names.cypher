// A client may claim any name in HTTP or TLS, so those that DNS answered with are also kept apart.
UNWIND range(0, size($keys) - 1) AS i
MATCH (e:Entity {dataset: $dataset, entityId: $keys[i]})
WITH e, i, coalesce(e.names, []) AS known, $names[i] AS found
SET e.names = (known + [name IN found WHERE NOT name IN known])[..$most]
FOREACH (resolved IN CASE WHEN $resolved[i] IS NOT NULL THEN [coalesce(e.resolvedNames, [])] END |
  SET e.resolvedNames = (resolved + [name IN $resolved[i] WHERE NOT name IN resolved])[..$most])
RETURN count(e) AS hosts
