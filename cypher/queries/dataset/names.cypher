MATCH (d:Dataset) WHERE d.revision IS NOT NULL
RETURN d.name AS name ORDER BY name
