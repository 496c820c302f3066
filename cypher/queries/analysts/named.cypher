// The entity that `id` stands for, as a log writes it: a name under a domain, or an account with its domain.
WITH split(toLower(id), '.') AS parts, last(split(split(toLower(id), '@')[0], '\\')) AS account
RETURN coalesce(COLLECT {
  UNWIND [id, account] + [first IN range(0, size(parts) - 2) |
    reduce(name = parts[first], part IN parts[first + 1..] | name + '.' + part)] AS name
  MATCH (e:Entity {dataset: $dataset, entityId: name})
  WHERE name IN [id, toLower(id)] OR e:Domain OR (e:User AND name = account)
  RETURN name
}[0], id) AS named
