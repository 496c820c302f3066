MATCH (m:GraphwardenMigration)
RETURN m.version AS version, m.name AS name, m.checksum AS checksum
ORDER BY version
