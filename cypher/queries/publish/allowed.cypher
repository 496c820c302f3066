// The dismissal ends with the incident, so that without the allowance a new one is raised.
UNWIND $incidentIds AS incidentId
MATCH (i:Incident {incidentId: incidentId, dataset: $dataset})
SET i.status = 'dismissed', i.statusBy = 'allow-list', i.statusAt = datetime(),
    i.dismissedUntil = i.end
