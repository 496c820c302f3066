"""GDS's own node classification pipeline: degrees and PageRank into a 100-tree forest."""

from cypher.client import Client

_PROJECT = """
MATCH (s:Entity {dataset: $dataset})
OPTIONAL MATCH (s)-[:TRANSFERS_TO]->(t)
RETURN gds.graph.project('peer', s, t, {
  sourceNodeLabels: CASE WHEN s.label IS NULL THEN 'Hidden' ELSE 'Known' END,
  targetNodeLabels: CASE WHEN t.label IS NULL THEN 'Hidden' ELSE 'Known' END,
  sourceNodeProperties: {class: CASE s.label WHEN 'threat' THEN 1 ELSE 0 END},
  targetNodeProperties: {class: CASE t.label WHEN 'threat' THEN 1 ELSE 0 END}
}).nodeCount
"""
_STEPS = [
    _PROJECT,
    "CALL gds.degree.mutate('peer', {mutateProperty: 'out'})",
    "CALL gds.degree.mutate('peer', {mutateProperty: 'in', orientation: 'REVERSE'})",
    "CALL gds.pageRank.mutate('peer', {mutateProperty: 'rank'})",
    "CALL gds.beta.pipeline.nodeClassification.create('peer')",
    "CALL gds.beta.pipeline.nodeClassification.selectFeatures('peer', ['out', 'in', 'rank'])",
    """CALL gds.beta.pipeline.nodeClassification.addRandomForest(
        'peer', {numberOfDecisionTrees: 100})""",
    """CALL gds.beta.pipeline.nodeClassification.train('peer', {
        pipeline: 'peer', modelName: 'peer', targetNodeLabels: ['Known'], targetProperty: 'class',
        metrics: ['F1_MACRO'], randomSeed: $seed}) YIELD trainMillis RETURN trainMillis""",
    """CALL gds.beta.pipeline.nodeClassification.predict.stream('peer', {
        modelName: 'peer', targetNodeLabels: ['Known', 'Hidden'],
        includePredictedProbabilities: true}) YIELD nodeId, predictedProbabilities
    MATCH (e) WHERE id(e) = nodeId SET e.peerScore = predictedProbabilities[1]""",
    "CALL gds.model.drop('peer') YIELD modelName RETURN modelName",
    "CALL gds.pipeline.drop('peer') YIELD pipelineName RETURN pipelineName",
    "CALL gds.graph.drop('peer') YIELD graphName RETURN graphName",
]


def classify(client: Client, dataset: str, seed: int) -> None:
    """Write `peerScore` on the entities of a dataset that is loaded already."""
    for step in _STEPS:
        client.run_once(step, {"dataset": dataset, "seed": seed}, write=True)
