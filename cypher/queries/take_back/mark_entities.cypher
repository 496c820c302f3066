// Those that the imports created. Their labels from a node table are restored apart.
MATCH (e) WHERE id(e) IN $ids AND e.dataset = $dataset AND e.importId IN $importIds
SET e:GraphwardenRecheck
FOREACH (_ IN CASE WHEN e.labelSource = 'events' AND $relabel THEN [1] END |
  SET e:GraphwardenRelabel)
