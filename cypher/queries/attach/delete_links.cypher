MATCH (source)-[link:<<our PREDICTED_LINK>>|JUDGES|INVOLVES]->()
WHERE id(link) IN $ids AND (link.runId IS NOT NULL OR source.dataset = $dataset)
DELETE link
