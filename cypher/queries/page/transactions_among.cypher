// Those of these entities that are transactions.
MATCH (e:<<kinds|>> {<<our dataset>>: $dataset}) WHERE e.<<our entityId>> IN $keys
RETURN collect(e.<<our entityId>>) AS keys
