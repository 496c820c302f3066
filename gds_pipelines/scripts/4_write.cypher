MATCH (d:Dataset {name: $dataset})
REMOVE d.featuresRevision;

CALL gds.graph.nodeProperties.write(
  'graphwarden.partners.' + $dataset,
  ['betweenness', 'coreNumber', 'triangles', 'community', 'component']
) YIELD propertiesWritten;

// GDS holds degrees as floats, and reports read better with integers.
MATCH (d:Dataset {name: $dataset})
WITH d.undirected AS undirected, 'graphwarden.events.' + $dataset AS graph
CALL gds.graph.nodeProperty.stream(graph, 'pageRank') YIELD nodeId, propertyValue AS pageRank
CALL (undirected, graph, nodeId, pageRank) {
  MATCH (e) WHERE id(e) = nodeId AND e.dataset = $dataset
  WITH e,
       toInteger(gds.util.nodeProperty(graph, nodeId, 'inDegree')) AS inDegree,
       toInteger(gds.util.nodeProperty(graph, nodeId, 'outDegree')) AS outDegree
  SET e += {
    pageRank: pageRank, inDegree: inDegree, outDegree: outDegree,
    degree: CASE WHEN undirected THEN outDegree ELSE inDegree + outDegree END
  }
} IN TRANSACTIONS OF 20000 ROWS;

MATCH (d:Dataset {name: $dataset})
SET d.featuresRevision = d.revision;
