// The share of a sample of these nodes that have a time and exactly two relationships to parties.
MATCH (n:<<label>>) WITH n LIMIT 5000
RETURN avg(CASE
  WHEN n[$time] IS NOT NULL AND COUNT { (n)-[:<<types|>>]-(:<<labels|>>) } = 2 THEN 1.0 ELSE 0.0
END) AS share
