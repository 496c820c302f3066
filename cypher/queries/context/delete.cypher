MATCH (source)-[r]->(target) WHERE id(r) IN $ids AND r.importId IN $importIds
DELETE r
SET source:GraphwardenRecheck, target:GraphwardenRecheck
