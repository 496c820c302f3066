// A copy of the database has other internal ids, and gives this node another element id.
MATCH (d:Dataset {name: $dataset})
RETURN coalesce(d.indexedIn = elementId(d), false) AS isValid,
       COLLECT { MATCH (a:GraphwardenArrivals {dataset: $dataset}) RETURN id(a) } AS arrivals
