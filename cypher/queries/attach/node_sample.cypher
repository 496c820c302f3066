// The first values of each property. Entities that Graphwarden loaded are not the user's nodes.
MATCH (n:<<label>>) WHERE NOT (n:Entity AND n.importId IS NOT NULL AND n.dataset IS NOT NULL)
WITH n LIMIT 20000
UNWIND keys(n) AS name
WITH name, collect(n[name])[..200] AS values
RETURN name, [value IN values | valueType(value)] AS types,
       [value IN values WHERE NOT value IS :: LIST<ANY> | toString(value)] AS texts
ORDER BY name
