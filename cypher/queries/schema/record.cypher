MERGE (m:GraphwardenMigration {version: $version})
SET m.name = $name, m.checksum = $checksum, m.appliedAt = datetime()
