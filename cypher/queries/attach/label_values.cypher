CALL () {
  MATCH (n:<<labels|>>) WHERE (n.importId IS NULL OR NOT EXISTS {
    (d:Dataset {name: n.dataset}) WHERE NOT coalesce(d.attached, false)
  })
  RETURN [kind IN $kinds WHERE kind IN labels(n)][0] AS kind, toStringOrNull(n.<<label>>) AS value
  UNION ALL
  MATCH (source:<<labels|>>)-[r:<<types|>>]->(:<<labels|>>)
  WHERE (source.importId IS NULL OR NOT EXISTS {
    (d:Dataset {name: source.dataset}) WHERE NOT coalesce(d.attached, false)
  })
  RETURN null AS kind, toStringOrNull(r.<<label>>) AS value
}
WITH * WHERE value IS NOT NULL
RETURN kind, value, count(*) AS count
ORDER BY count DESC, value LIMIT $most
