MATCH (part:GraphwardenJournal) WHERE id(part) = $id AND part.dataset = $dataset
SET part += $part
