MATCH (e)-[link:PREDICTED_LINK]->() WHERE id(e) IN $ids AND e.dataset = $dataset
DELETE link
