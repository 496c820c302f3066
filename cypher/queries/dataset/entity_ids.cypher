MATCH (e:Entity {<<our dataset>>: $dataset})
WITH id(e) AS id
WHERE id > $after
ORDER BY id LIMIT $size
RETURN collect(id) AS ids
