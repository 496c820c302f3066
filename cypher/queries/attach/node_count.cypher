MATCH (n:<<label>>) WHERE (n.importId IS NULL OR NOT EXISTS {
  (d:Dataset {name: n.dataset}) WHERE NOT coalesce(d.attached, false)
})
RETURN count(n) AS count, count(CASE WHEN $also IN labels(n) THEN 1 END) AS also
