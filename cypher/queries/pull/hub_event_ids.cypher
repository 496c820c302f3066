MATCH (source)-[e:<<types|>>]->() WHERE id(source) = $id
RETURN collect(id(e)) AS ids
