CALL () {
  MATCH (n:<<labels|>>) WHERE NOT (n:Entity AND n.importId IS NOT NULL AND n.dataset IS NOT NULL)
  RETURN [kind IN $kinds WHERE kind IN labels(n)][0] AS kind, toStringOrNull(n.<<label>>) AS value
  UNION ALL
  MATCH (source:<<labels|>>)-[r:<<types|>>]->(:<<labels|>>)
  WHERE NOT (source:Entity AND source.importId IS NOT NULL AND source.dataset IS NOT NULL)
  RETURN null AS kind, toStringOrNull(r.<<label>>) AS value
}
WITH * WHERE value IS NOT NULL
RETURN kind, value, count(*) AS count
ORDER BY count DESC, value LIMIT $most
