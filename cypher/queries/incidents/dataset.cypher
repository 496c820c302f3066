MATCH (i:Incident {incidentId: $incidentId}) WHERE i.signals IS NOT NULL
RETURN i.dataset AS dataset
