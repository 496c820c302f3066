MATCH (r:Run)
WHERE r.runId IS NOT NULL AND r.versions IS NOT NULL AND ($dataset IS NULL OR r.dataset = $dataset)
RETURN r.runId AS runId, r.dataset AS dataset, r.task AS task, r.status AS status,
       toString(r.startedAt) AS startedAt, toString(r.finishedAt) AS finishedAt, r.seed AS seed,
       r.copiedFrom AS copiedFrom, r.device AS device,
       r.simulated AS simulated, r.versions AS versions, r.metrics AS metrics,
       r.figure AS figure, r.heldOut AS heldOut, r.heldOutInterval AS heldOutInterval,
       r.bestBaseline AS bestBaseline, r.drift AS drift,
       r.driftIn AS driftIn, r.heldBecause AS heldBecause,
       r.gradedLinks AS gradedLinks, r.hits AS hits, r.hitRate AS hitRate
ORDER BY r.startedAt DESC
