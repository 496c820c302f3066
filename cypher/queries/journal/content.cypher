MATCH (part:GraphwardenJournal) WHERE id(part) = $id
RETURN part.content AS content
