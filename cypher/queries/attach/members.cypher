// Another dataset's drop may have taken :Entity from a member, and the user one of its kinds.
MATCH (n:Entity|<<labels|>>) WHERE n.<<our dataset>> = $dataset
RETURN id(n) AS id, n.<<our entityId>> AS key, n:Entity AS isEntity, n:<<labels|>> AS belongs
