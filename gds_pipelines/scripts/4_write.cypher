MATCH (d:Dataset {name: $dataset})
REMOVE d.featuresRevision;

MATCH (d:Dataset {name: $dataset})
WITH coalesce(d.prefix, '') AS prefix
CALL gds.graph.nodeProperties.write('graphwarden.partners.' + $dataset, {
  betweenness: prefix + 'betweenness', coreNumber: prefix + 'coreNumber',
  triangles: prefix + 'triangles', community: prefix + 'community', component: prefix + 'component'
}) YIELD propertiesWritten
RETURN propertiesWritten;

// GDS holds degrees as floats, and reports read better with integers.
MATCH (d:Dataset {name: $dataset})
WITH d.undirected AS undirected, coalesce(d.prefix, '') AS prefix,
     'graphwarden.events.' + $dataset AS graph
CALL gds.graph.nodeProperty.stream(graph, 'pageRank') YIELD nodeId, propertyValue AS pageRank
CALL (undirected, prefix, graph, nodeId, pageRank) {
  MATCH (e) WHERE id(e) = nodeId AND e[prefix + 'dataset'] = $dataset
  WITH e,
       toInteger(gds.util.nodeProperty(graph, nodeId, 'inDegree')) AS inDegree,
       toInteger(gds.util.nodeProperty(graph, nodeId, 'outDegree')) AS outDegree
  SET e[prefix + 'pageRank'] = pageRank,
      e[prefix + 'inDegree'] = inDegree,
      e[prefix + 'outDegree'] = outDegree,
      e[prefix + 'degree'] = CASE WHEN undirected THEN outDegree ELSE inDegree + outDegree END
} IN TRANSACTIONS OF 20000 ROWS;

MATCH (d:Dataset {name: $dataset})
SET d.featuresRevision = d.revision;
