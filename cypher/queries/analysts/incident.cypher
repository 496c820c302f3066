CALL dbms.showCurrentUser() YIELD username
OPTIONAL CALL (*) {
$decide
}
RETURN coalesce(
  'The incident ' + incidentId + ' of ' + entityId + ' is ' + status + '.',
  'Dataset ' + $dataset + ' has no incident ' + id + '. Nothing was recorded.'
) AS result
