MATCH (:Entity {dataset: $dataset})-[fact]->() WHERE fact.factId IS NOT NULL
RETURN fact.factId AS factId
