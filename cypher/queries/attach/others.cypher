MATCH (d:Dataset {attached: true}) WHERE d.name <> $dataset AND d.revision IS NOT NULL
RETURN d.name AS name, d.prefix AS prefix, d.entityKinds AS kinds
