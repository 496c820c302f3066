MATCH (source)-[e]->(target) WHERE id(e) IN $ids
RETURN <<columns>> AS columns
