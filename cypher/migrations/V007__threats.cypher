// Known threats get the label :Threat, except in a dataset that has a kind of that name.
// An attached graph follows at its next `train nodes` or `predict`.
MATCH (d:Dataset) WHERE d.revision IS NOT NULL AND NOT coalesce(d.attached, false)
SET d.marksThreats = NOT ('Threat' IN d.entityKinds OR coalesce(d.identifiers, '') CONTAINS '"Threat"');

MATCH (d:Dataset {marksThreats: true}) WHERE NOT coalesce(d.attached, false)
MATCH (:ThreatType {dataset: d.name})<-[:CLASSIFIED_AS]-(e:Entity)
WHERE NOT toLower(toString(e.label)) IN coalesce(d.benignLabels + d.unknownLabels, ['benign'])
SET e:Threat;

// An incident's caption: the kinds of its signals.
MATCH (d:Dataset) WHERE d.revision IS NOT NULL
MATCH (i:Incident {dataset: d.name}) WHERE i.signals IS NOT NULL
WITH i, COLLECT { UNWIND i.signals AS signal RETURN DISTINCT split(signal, ' ')[0] } AS kinds
SET i.title = reduce(title = kinds[0], kind IN kinds[1..] | title + ', ' + kind);

// Neo4j warns of a name that it has never stored. These are the ones that the reports ask for.
UNWIND ['Threat', 'Identifier', 'Sender', 'Verdict', 'Domain', 'User', 'GraphwardenRelabel'] AS name
CALL db.createLabel(name);

UNWIND [
  'CLASSIFIED_AS', 'INVOLVES', 'JUDGES', 'LED_TO', 'LOGGED_ON', 'QUERIED', 'REQUESTED',
  'RESOLVED_TO', 'USED'
] AS name
CALL db.createRelationshipType(name);

UNWIND [
  'at', 'bestBaseline', 'by', 'createdAt', 'dismissedUntil', 'drift', 'driftIn', 'end', 'eventId',
  'eventVerdict', 'expectedLoss', 'figure', 'flaggedSince', 'forAllHosts', 'forecastRisk',
  'heldOut', 'heldOutInterval', 'hitRate', 'inDegree', 'knownLabel', 'label', 'labelSource',
  'labelTime', 'loadedLabel', 'note', 'predictedType', 'previous', 'previousScore',
  'provisionalLabel', 'rank', 'reasons', 'reviewRank', 'row', 'scope', 'score', 'scoredAt',
  'scoredRevision', 'signals', 'source', 'start', 'startedAt', 'status', 'statusAt', 'statusBy',
  'success', 'task', 'techniques', 'time', 'unflaggedBecause', 'verdict', 'verdictId',
  'verdictTime', 'wasThreatFrom', 'featuresRevision', 'timeProperty', 'labelProperty', 'roles',
  'benignLabels', 'unknownLabels', 'identifierKinds', 'identifierProperties', 'keyColumns',
  'marksThreats', 'statusBeforeVerdict'
] AS name
CALL db.createProperty(name);
