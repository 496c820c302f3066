MATCH (part:GraphwardenJournal) WHERE id(part) = $id AND part.dataset = $dataset
DELETE part
