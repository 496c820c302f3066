// A writer holds its lock by creating this node in a transaction that it never commits.
CREATE CONSTRAINT graphwarden_lock IF NOT EXISTS
FOR (lock:GraphwardenLock) REQUIRE lock.name IS UNIQUE;
