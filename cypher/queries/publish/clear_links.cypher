MATCH (e)-[link:<<our PREDICTED_LINK>>]->()
WHERE id(e) IN $ids AND e.<<our dataset>> = $dataset AND link.runId IS NOT NULL
DELETE link
