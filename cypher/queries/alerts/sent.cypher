// A part without a destination holds what is finished, and one with it what that has received.
MATCH (part:GraphwardenAlerts {dataset: $dataset})
RETURN part.destination AS destination, part.marks AS marks
