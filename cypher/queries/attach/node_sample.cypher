// The first values of each property, however few nodes have it. Entities that Graphwarden loaded
// are not the user's nodes.
MATCH (n:<<label>>) WHERE (n.importId IS NULL OR NOT EXISTS {
  (d:Dataset {name: n.dataset}) WHERE NOT coalesce(d.attached, false)
})
UNWIND keys(n) AS name
WITH DISTINCT name
CALL (name) {
  MATCH (n:<<label>>) WHERE n[name] IS NOT NULL AND (n.importId IS NULL OR NOT EXISTS {
    (d:Dataset {name: n.dataset}) WHERE NOT coalesce(d.attached, false)
  })
  WITH n[name] AS value LIMIT 200
  RETURN collect(value) AS values
}
RETURN name, [value IN values | valueType(value)] AS types,
       [value IN values WHERE NOT value IS :: LIST<ANY> | toString(value)] AS texts
ORDER BY name
