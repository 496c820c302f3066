MATCH (e:Entity:Identifier {dataset: $dataset}) WHERE e.value IS NOT NULL
  AND (NOT EXISTS { (e)<-[:USED]-() } OR none(kind IN $kinds WHERE kind IN labels(e)))
CALL (e) { DETACH DELETE e } IN TRANSACTIONS OF 5000 ROWS
