-- Over a block, one of our hosts tries many others of ours on ports that few use, and far more of
-- them fail than for the rest of our hosts. That shows with fewer hosts than `scan.sql` needs.
WITH pairs AS (
    SELECT source, target, block, bool_and(failed) AS failed, min(time) AS first, max(time) AS last,
           list(DISTINCT w) AS windows
    FROM flows WHERE from_us AND to_us AND NOT to_group AND NOT is_shared AND NOT is_infrastructure
    GROUP BY source, target, block
), counted AS (
    SELECT source AS entity, min(first) AS first, max(last) AS last, count(*) AS count,
           count_if(failed) AS failures, list_distinct(flatten(list(windows))) AS windows,
           list(target) FILTER (failed) AS involved
    FROM pairs GROUP BY source, block
), judged AS (  -- a small network's own rate is unsure, so a third is assumed for ten more hosts
    SELECT *, (sum(failures) OVER () - failures + 3.3) / (sum(count) OVER () - count + 10) AS usual_share
    FROM counted
)
SELECT entity, NULL::INT AS partner, -1 AS port, first, last, windows, involved, true AS slow,
       least(count * divergence(failures / count, greatest(usual_share, 0.25)), 10) AS weight,
       $needed AS needed
FROM judged
WHERE failures >= $leastSweptHosts AND 2 * failures > count AND weight >= $weakShare * needed
  AND NOT EXISTS (
    FROM found_scan plain WHERE plain.entity = judged.entity AND plain.weight >= plain.needed
      AND plain.first <= judged.last AND plain.last >= judged.first)
