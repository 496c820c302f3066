// A transaction that changes nothing takes no number. With this it does, and we can count it.
CREATE (:GraphwardenCommit {commandId: $commandId, countedFor: $dataset})
