MATCH (part:GraphwardenIndex) WHERE id(part) IN $ids
RETURN id(part) AS part, part.<<array>> AS hashes
