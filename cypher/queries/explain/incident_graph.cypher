MATCH (e:Entity {<<our dataset>>: $dataset, <<our entityId>>: $entityId})
OPTIONAL MATCH path = (e)<-[:INVOLVES]-(:Incident)-[:INVOLVES|LED_TO*0..1]-()
RETURN e, path LIMIT 100
