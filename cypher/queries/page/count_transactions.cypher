MATCH (e:<<kinds|>> {<<our dataset>>: $dataset})
RETURN count(e) AS total
