CREATE (part:GraphwardenJournal {writtenAt: timestamp()})
SET part += $part
