// A STIX bundle that is loaded as a graph has indicators too, which are entities.
MATCH (n:Indicator {dataset: $dataset}) WHERE NOT n:Entity AND n.addedAt IS NOT NULL
RETURN elementId(n) AS id, n.kind AS kind, n.value AS value, n.source AS source, n.file AS file,
       n.description AS description, n.validUntil.epochMillis / 1e3 AS validUntil
