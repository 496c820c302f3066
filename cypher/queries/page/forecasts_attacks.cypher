// Whether the run's links have a chance of being attacks. Either all have one, or none.
RETURN coalesce(COLLECT {
  MATCH ()-[link:<<our PREDICTED_LINK>> {runId: $runId}]->() WHERE link.urgency IS NOT NULL
  RETURN link.threatScore IS NOT NULL LIMIT 1
}[0], false) AS forecastsAttacks
