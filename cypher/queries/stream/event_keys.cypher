MATCH (source)-[e:<<types|>>]->() WHERE id(source) IN $ids
RETURN collect(e.eventId) AS keys
