MATCH (e)-[used:USED]->(:Identifier) WHERE id(used) IN $ids AND e.dataset = $dataset
DELETE used
