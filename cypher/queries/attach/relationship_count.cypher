MATCH (source:<<labels|>>)-[r:<<type>>]->(:<<labels|>>)
WHERE (source.importId IS NULL OR NOT EXISTS {
  (d:Dataset {name: source.dataset}) WHERE NOT coalesce(d.attached, false)
})
RETURN count(r) AS count
