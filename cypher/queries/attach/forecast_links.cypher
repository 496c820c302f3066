MATCH (n)-[link:<<our PREDICTED_LINK>>]-() WHERE id(n) IN $ids AND link.runId IS NOT NULL
RETURN collect(DISTINCT [id(link), id(startNode(link)), id(endNode(link))]) AS links
