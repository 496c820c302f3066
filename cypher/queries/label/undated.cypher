MATCH (source)-[e:<<types|>>]->() WHERE id(source) IN $ids AND source.dataset = $dataset
  AND e.label <> 'benign' AND e.labelTime IS NULL
  AND NOT toLower(toStringOrNull(e.label)) IN $benignLabels + $unknownLabels
RETURN collect(id(e)) AS ids
