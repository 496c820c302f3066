UNWIND $incidents AS row
MATCH (i:Incident {incidentId: row.incidentId})
UNWIND row.indicatorIds AS indicatorId
MATCH (n:Indicator) WHERE elementId(n) = indicatorId
MERGE (i)-[:MATCHES]->(n)
