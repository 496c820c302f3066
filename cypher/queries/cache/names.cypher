// The first use of a name is a commit of its own, which we could not count. So use them beforehand.
// These are the ones that no migration has. One that is missing costs one reading of the events.
CALL db.createRelationshipType('MATCHES')
CALL () {
  UNWIND [
    'GraphwardenAlerts', 'GraphwardenArrivals', 'GraphwardenCommit', 'GraphwardenHashes',
    'GraphwardenJournal', 'GraphwardenRecheck', 'Indicator'
  ] AS name
  CALL db.createLabel(name)
}
CALL () {
  UNWIND [
    'addedAt', 'alertLevel', 'anomaliesSkippedBecause', 'anomalyScore', 'benignAfter',
    'betweenness', 'cacheStamp', 'charts', 'columnShares', 'columns', 'commandId', 'community',
    'component', 'content', 'copiedFrom', 'coreNumber', 'countedFor', 'creators', 'degree',
    'description', 'destination', 'device', 'eventsSkippedBecause', 'featuresExpired',
    'featuresRows', 'finishedAt', 'firstLoadedAs', 'firstSerial', 'forecastRole', 'gradedLinks',
    'grewAfterRow', 'grewFrom', 'heldBecause', 'hits', 'horizonEnd', 'horizonStart', 'keys',
    'kind', 'labelDelay', 'lastSerial', 'linksSkippedBecause', 'marks', 'measuredUpTo', 'metrics',
    'model', 'names', 'nodesSkippedBecause', 'openHash', 'options', 'outDegree', 'overBudget',
    'pageRank', 'processes', 'projectedRevision', 'publishedAt', 'resolvedNames', 'scoreShares',
    'scoredFingerprint', 'seed', 'seenUntil', 'title', 'triangles', 'type', 'validUntil', 'value',
    'versions', 'writtenAt', 'writtenBy'
  ] AS name
  CALL db.createProperty(name)
}
