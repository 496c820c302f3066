UNWIND ['graphwarden.events.', 'graphwarden.partners.'] AS prefix
CALL gds.graph.drop(prefix + $dataset, false) YIELD graphName
RETURN graphName;
