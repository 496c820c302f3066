UNWIND $hits AS hit
MATCH (part:GraphwardenIndex) WHERE id(part) = hit.part
WITH hit, part.ids AS ids
UNWIND hit.positions AS position
RETURN collect(ids[position]) AS ids
