-- A flow that two sensors saw counts once. Their clocks differ, so in two files it may start
-- seconds apart. In one file, a flow between the same ports so soon after may be a retry.
CREATE TEMPORARY TABLE twins AS
WITH neighbours AS (
    SELECT rowid AS own, time, file, sent, received, failed,
           lag({id: rowid, time: time, file: file}) OVER same AS earlier,
           lead({id: rowid, time: time, file: file}) OVER same AS later
    FROM events WHERE source_port > 0
    WINDOW same AS (PARTITION BY source, target, port, source_port ORDER BY time, rowid)
)
SELECT own, sent, received, failed, CASE
    WHEN earlier.file < file AND time - earlier.time <= $clockSkew THEN earlier.id
    WHEN later.file < file AND later.time - time <= $clockSkew THEN later.id
    WHEN earlier.file = file AND time - earlier.time <= $sameInstant THEN earlier.id
END AS kept
FROM neighbours WHERE kept NOTNULL;

-- One of the sensors may have missed a direction, or count no bytes.
UPDATE events SET sent = greatest(events.sent, twin.sent), failed = events.failed AND twin.failed,
                  received = greatest(events.received, twin.received)
FROM (
    SELECT kept, max(sent) AS sent, max(received) AS received, bool_and(failed) AS failed
    FROM twins GROUP BY kept
) twin WHERE events.rowid = twin.kept;

DELETE FROM events WHERE rowid IN (SELECT own FROM twins);
