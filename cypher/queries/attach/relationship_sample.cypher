// The first values of each property, however few relationships have it.
MATCH (source:<<labels|>>)-[r:<<type>>]->(:<<labels|>>) WHERE (source.importId IS NULL OR NOT EXISTS {
  (d:Dataset {name: source.dataset}) WHERE NOT coalesce(d.attached, false)
})
UNWIND keys(r) AS name
WITH DISTINCT name
CALL (name) {
  MATCH (source:<<labels|>>)-[r:<<type>>]->(:<<labels|>>)
  WHERE r[name] IS NOT NULL AND (source.importId IS NULL OR NOT EXISTS {
    (d:Dataset {name: source.dataset}) WHERE NOT coalesce(d.attached, false)
  })
  WITH r[name] AS value LIMIT 200
  RETURN collect(value) AS values
}
RETURN name, [value IN values | valueType(value)] AS types,
       [value IN values WHERE NOT value IS :: LIST<ANY> | toString(value)] AS texts
ORDER BY name
