MATCH (:<<labels|>>)-[r:<<type>>]->(:<<labels|>>)
WITH r LIMIT 20000
UNWIND keys(r) AS name
WITH name, collect(r[name])[..200] AS values
RETURN name, [value IN values | valueType(value)] AS types,
       [value IN values WHERE NOT value IS :: LIST<ANY> | toString(value)] AS texts
ORDER BY name
