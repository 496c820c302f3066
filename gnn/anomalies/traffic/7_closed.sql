-- What a closed incident has dealt with goes, so that what the host does later is judged by itself.
DELETE FROM events USING closed
WHERE events.source = closed.source AND partner IN (target, domain) AND time <= until;

DELETE FROM lookups USING closed
WHERE lookups.source = closed.source AND time <= until
  AND (partner = domain OR signal = 'dga' AND is_unknown);

DELETE FROM logons USING closed
WHERE logons.source = closed.source AND time <= until
  AND (partner = target OR signal = 'spraying' AND NOT success);
