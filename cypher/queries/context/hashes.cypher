MATCH (part:GraphwardenHashes) WHERE elementId(part) = $id
RETURN part.hashes AS hashes
