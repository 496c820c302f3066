MATCH (i:Incident {incidentId: $incidentId}) WHERE i.signals IS NOT NULL AND i.dataset = $dataset
WITH i, i.status AS previous
SET i.status = $status, i.statusBy = $by, i.statusAt = datetime(), i.note = coalesce($note, i.note),
    i.statusBeforeVerdict = null, i.forAllHosts = CASE WHEN $forAllHosts THEN true END,
    i.dismissedUntil = CASE WHEN $dated AND $until IS NOT NULL
      THEN datetime({epochMillis: toInteger($until * 1e3)}) ELSE $until END
RETURN i.dataset AS dataset, i.incidentId AS incidentId, i.entityId AS entityId, previous,
       i.status AS status, i.signals AS signals
