// A step is [earlier incidentId, later incidentId]. The steps from a closed incident stay.
CALL () {
  MATCH (earlier:Incident)-[step:LED_TO]->(later:Incident {dataset: $dataset})
  WHERE (later.incidentId IN $incidentIds OR earlier.incidentId IN $incidentIds)
    AND NOT 'closed' IN [toLower(trim(coalesce(toString(earlier.status), 'open'))), toLower(trim(coalesce(toString(later.status), 'open')))]
    AND NOT [earlier.incidentId, later.incidentId] IN $steps
  DELETE step
}
UNWIND $steps AS step
MATCH (earlier:Incident {incidentId: step[0]}), (later:Incident {incidentId: step[1]})
MERGE (earlier)-[:LED_TO]->(later)
