// The first use of a name is a commit of its own, which we could not count. So use them beforehand.
// These are the ones that no migration has. One that is missing costs one reading of the events.
CALL () {
  UNWIND [
    'GraphwardenAlerts', 'GraphwardenArrivals', 'GraphwardenCommit', 'GraphwardenHashes',
    'GraphwardenJournal', 'GraphwardenRecheck'
  ] AS name
  CALL db.createLabel(name)
}
CALL () {
  UNWIND [
    'alertLevel', 'anomaliesSkippedBecause', 'anomalyScore', 'betweenness', 'cacheStamp',
    'charts', 'columnShares', 'commandId', 'community', 'component', 'copiedFrom', 'coreNumber',
    'countedFor', 'degree', 'destination', 'device', 'eventsSkippedBecause', 'featuresExpired',
    'featuresRows', 'finishedAt', 'firstLoadedAs', 'forecastRole', 'gradedLinks', 'heldBecause',
    'hits', 'horizonEnd', 'horizonStart', 'linksSkippedBecause', 'marks', 'measuredUpTo',
    'metrics', 'model', 'nodesSkippedBecause', 'options', 'outDegree', 'overBudget', 'pageRank',
    'processes', 'projectedRevision', 'publishedAt', 'scoreShares', 'scoredFingerprint', 'seed',
    'seenUntil', 'title', 'triangles', 'type', 'versions'
  ] AS name
  CALL db.createProperty(name)
}
