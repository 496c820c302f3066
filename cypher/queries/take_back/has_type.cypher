RETURN EXISTS { (:Entity {dataset: $dataset})-[:<<type>>]->() } AS found
