// A report as Browser shows it: rounded, and with a sentence in place of no rows.
CALL (*) {
  CALL (*) {
$report
  }
  RETURN collect($values) AS rows
}
CALL (*) {
$why
}
UNWIND CASE rows WHEN [] THEN [[why]] ELSE rows END AS values
WITH [value IN values | CASE
  WHEN value IS :: FLOAT NOT NULL THEN round(value, 3)
  WHEN value IS :: ZONED DATETIME NOT NULL THEN toString(datetime.truncate('second', value))
  WHEN value IS :: LIST<FLOAT NOT NULL> NOT NULL THEN [number IN value | round(number, 3)]
  WHEN value IS :: LIST<STRING NOT NULL> NOT NULL THEN reduce(
    text = value[0], item IN value[1..] | text + CASE WHEN item CONTAINS ' ' THEN '\n' ELSE ', ' END + item)
  ELSE value
END] AS row
RETURN $columns
