MATCH (part:GraphwardenJournal {dataset: $dataset, holds: $holds})
RETURN id(part) AS id, part.importId AS importId, part.creators AS creators,
       part.columns AS columns, part.timeKind AS timeKind, part.writtenAt AS writtenAt,
       part.earliest AS earliest, part.latest AS latest
ORDER BY writtenAt, id
