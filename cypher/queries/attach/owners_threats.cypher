// Whether the label is on any node that none of our datasets has marked with it.
MATCH (n:<<our Threat>>)
WHERE NOT EXISTS {
  (d:Dataset {name: n.<<our dataset>>, marksThreats: true}) WHERE coalesce(d.prefix, '') = $prefix
}
RETURN 1 LIMIT 1
