// An entity that has lost events loses their roles, and goes if nothing else speaks of it.
UNWIND $keys AS key
MATCH (e:Entity {dataset: $dataset, entityId: key})
WITH e, EXISTS { (e)-[event]->() WHERE event.importId IS NOT NULL AND event.recordHash IS NULL } AS sends,
     EXISTS { (e)<-[event]-() WHERE event.importId IS NOT NULL AND event.recordHash IS NULL } AS receives
REMOVE e:GraphwardenRecheck
FOREACH (_ IN CASE WHEN sends THEN [1] END | SET e:Sender)
FOREACH (_ IN CASE WHEN receives THEN [1] END | SET e:Receiver)
FOREACH (_ IN CASE WHEN NOT sends THEN [1] END | REMOVE e:Sender)
FOREACH (_ IN CASE WHEN NOT receives THEN [1] END | REMOVE e:Receiver)
WITH e WHERE NOT (sends OR receives) AND NOT EXISTS { (:Verdict)-[:JUDGES]->(e) }
  AND NOT EXISTS { (e)-[record]-() WHERE record.recordHash IS NOT NULL } AND (
  e.importId IN $abandoned
  OR coalesce(e.label, e.labelSource) IS NULL AND all(name IN $columns WHERE e[name] IS NULL)
)
DETACH DELETE e
