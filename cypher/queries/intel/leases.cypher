MATCH (machine:Machine {dataset: $dataset})-[lease:LEASED]->(host) WHERE lease.recordHash IS NOT NULL
RETURN lease.time.epochMillis / 1e3 AS time, machine.entityId AS machine, host.entityId AS address
ORDER BY time, machine, address
