MATCH (d:Dataset {name: $dataset})
REMOVE d.featuresRevision;

// One pass, in which an algorithm that was not chosen loses its old values. GDS gives counts as
// floats, and reports read better with integers. On an attached graph, a node whose values are
// right already is not locked, so a pass that gave way to the owner goes on where it stopped.
MATCH (d:Dataset {name: $dataset})
WITH d.undirected AS undirected, coalesce(d.prefix, '') AS prefix, d.algorithms AS chosen,
     coalesce(d.attached, false) AS attached,
     'graphwarden.events.' + $dataset AS events, 'graphwarden.partners.' + $dataset AS partners
CALL gds.graph.nodeProperty.stream(events, 'outDegree') YIELD nodeId, propertyValue
WITH * ORDER BY nodeId
CALL (undirected, prefix, chosen, attached, events, partners, nodeId, propertyValue) {
  MATCH (e) WHERE id(e) = nodeId AND e[prefix + 'dataset'] = $dataset
  WITH e, toInteger(propertyValue) AS outDegree,
       toInteger(gds.util.nodeProperty(events, nodeId, 'inDegree')) AS inDegree
  WITH e, [
    ['inDegree', inDegree], ['outDegree', outDegree],
    ['degree', CASE WHEN undirected THEN outDegree ELSE inDegree + outDegree END]
  ] + [name IN ['coreNumber', 'triangles', 'community', 'component'] | [
    name, CASE WHEN chosen IS NULL OR name IN chosen THEN
      toInteger(gds.util.nodeProperty(partners, nodeId, name))
    END
  ]] + [name IN ['pageRank', 'betweenness'] | [
    name, CASE WHEN chosen IS NULL OR name IN chosen THEN
      gds.util.nodeProperty(CASE name WHEN 'pageRank' THEN events ELSE partners END, nodeId, name)
    END
  ]] AS features
  WHERE CASE WHEN attached THEN
    any(pair IN features WHERE coalesce(e[prefix + pair[0]], '') <> coalesce(pair[1], ''))
  ELSE true END
  FOREACH (pair IN features | SET e[prefix + pair[0]] = pair[1])
} IN TRANSACTIONS OF 20000 ROWS;

MATCH (d:Dataset {name: $dataset})
OPTIONAL MATCH (i:Import {dataset: $dataset, holds: 'events'})
WITH d, sum(i.rows) AS rows
SET d.featuresRevision = d.projectedRevision, d.featuresRows = rows,
    d.featuresExpired = d.expiredEvents;
