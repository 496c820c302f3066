CREATE CONSTRAINT graphwarden_dataset IF NOT EXISTS
FOR (d:Dataset) REQUIRE d.name IS UNIQUE;

CREATE CONSTRAINT graphwarden_entity IF NOT EXISTS
FOR (e:Entity) REQUIRE (e.dataset, e.entityId) IS UNIQUE;

CREATE CONSTRAINT graphwarden_threat_type IF NOT EXISTS
FOR (t:ThreatType) REQUIRE (t.dataset, t.name) IS UNIQUE;

CREATE CONSTRAINT graphwarden_import IF NOT EXISTS
FOR (i:Import) REQUIRE i.importId IS UNIQUE;

CREATE CONSTRAINT graphwarden_run IF NOT EXISTS
FOR (r:Run) REQUIRE r.runId IS UNIQUE;

// The composite constraint cannot select a whole dataset.
CREATE INDEX graphwarden_entity_dataset IF NOT EXISTS
FOR (e:Entity) ON (e.dataset);

// Serves top-N queries that end in: ORDER BY e.dataset DESC, e.threatScore DESC
CREATE INDEX graphwarden_entity_score IF NOT EXISTS
FOR (e:Entity) ON (e.dataset, e.threatScore);

CALL db.awaitIndexes(3600);
