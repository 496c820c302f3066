// When each entity was flagged, and its most frequent partners among a sample of its events.
// A transaction node is an event: it is not listed, and it leads on to the other party.
MATCH (e:<<our Flagged>> {<<our dataset>>: $dataset})
WHERE none(kind IN $transactionKinds WHERE kind IN labels(e))
RETURN e.<<our entityId>> AS entityId, e.<<our flaggedSince>> AS flaggedSince, COLLECT {
  MATCH (e)-[link]-(near) WHERE type(link) IN $types
  WITH near LIMIT $sampledEvents
  UNWIND CASE WHEN any(kind IN $transactionKinds WHERE kind IN labels(near))
    THEN [(near)-[onward]-(party) WHERE type(onward) IN $types | party] ELSE [near] END AS partner
  WITH partner, count(*) AS events
  WHERE partner <> e AND partner.<<our dataset>> = $dataset
    AND none(kind IN $identifierKinds WHERE kind IN labels(partner))
  RETURN partner.<<our entityId>> AS partnerId ORDER BY events DESC, partnerId LIMIT $mostPartners
} AS partners
