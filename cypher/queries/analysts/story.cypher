// The drawing that is in this `place` among a report's rows.
CALL () {
$report
}
WITH place, collect($values) AS stories
WITH stories[place - 1] AS row WHERE place > 0 AND row IS NOT NULL
RETURN $columns
