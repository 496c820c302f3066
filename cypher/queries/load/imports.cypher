MATCH (i:Import {dataset: $dataset})
RETURN i.importId AS importId, i.file AS file, i.status AS status, i.holds AS holds,
       i.contentHash AS contentHash, i.contentBytes AS contentBytes, i.lastRow AS lastRow,
       i.reading AS reading
