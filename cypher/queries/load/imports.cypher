MATCH (i:Import {dataset: $dataset}) WHERE i.importId IS NOT NULL AND i.holds IS NOT NULL
RETURN i.importId AS importId, i.file AS file, i.status AS status, i.holds AS holds,
       i.startedAt AS startedAt, i.rows AS rows, i.updated AS updated,
       i.alreadyStored AS alreadyStored, i.contentHash AS contentHash,
       i.contentBytes AS contentBytes, i.lastRow AS lastRow, i.openHash AS openHash,
       i.startHash AS startHash, i.reading AS reading, i.grewFrom AS grewFrom,
       i.grewAfterRow AS grewAfterRow, i.earlierFlags AS earlierFlags,
       i.flags AS flags, i.sharesJournal AS sharesJournal
ORDER BY startedAt, i.place, lastRow, importId
