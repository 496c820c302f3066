// An event without a key is named by its import and row, which change when another import takes
// it over. These are the flagged ones that have had another name.
MATCH (source:Entity {dataset: $dataset}) WHERE source.flaggedEvents IS NOT NULL
MATCH (source)-[e]->() WHERE e.reasons IS NOT NULL AND e.firstLoadedAs IS NOT NULL
WITH e, split(e.firstLoadedAs, ':') AS first
RETURN e.importId + ':' + e.row AS eventId, first[0] + ':' + first[1] AS firstId
