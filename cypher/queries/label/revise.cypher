// Labels are no input to GDS, so fresh features stay fresh.
MATCH (d:Dataset {name: $dataset})
SET d.revision = d.revision + 1
SET d.featuresRevision = d.featuresRevision + 1
