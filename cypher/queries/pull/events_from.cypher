MATCH (source)-[e:<<types|>>]->(target) WHERE id(source) IN $ids
RETURN <<columns>> AS columns
