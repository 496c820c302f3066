MATCH (source)-[event:<<types|>>]->(target) WHERE id(event) IN $ids
WITH source, target, event, event <<properties>> AS e
RETURN <<columns>> AS columns
