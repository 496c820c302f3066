CREATE (part:GraphwardenIndex {dataset: $dataset})
SET part += $part
