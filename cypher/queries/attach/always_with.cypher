// The labels that a sample of these nodes all have too.
MATCH (n:<<label>>) WITH n LIMIT 1000
WITH collect(labels(n)) AS sets
RETURN [label IN sets[0] WHERE all(set IN sets WHERE label IN set)] AS labels
