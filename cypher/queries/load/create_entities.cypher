UNWIND range(0, size($keys) - 1) AS i
CREATE (e:Entity:<<labels>> <<properties>>)
RETURN collect(id(e)) AS ids
