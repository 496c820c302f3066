MATCH (source)-[e:<<types|>>]->(target)
WHERE id(source) IN $ids AND source.<<our dataset>> = $dataset AND target.<<our dataset>> = $dataset
  AND none(kind IN $kinds WHERE kind IN labels(source) + labels(target))
RETURN collect([<<columns>>, properties(e)]) AS rows
