// The uniqueness constraint makes a second writer wait here until the first transaction ends.
MERGE (:GraphwardenLock {name: $name})
