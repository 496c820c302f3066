MATCH (i:Import) WHERE i.importId IN $importIds
SET i.updated = 0, i.sharesJournal = size($importIds) > 1
