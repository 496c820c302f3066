MATCH (type:ThreatType {dataset: $dataset}) RETURN type.name AS name ORDER BY name
