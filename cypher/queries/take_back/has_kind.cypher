RETURN EXISTS { (:Entity:<<kind>> {dataset: $dataset}) } AS found
