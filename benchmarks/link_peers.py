"""Other ways to forecast links: static GraphSAGE and TGN from PyG, and GDS's own pipeline."""

import time

import numpy as np
import torch
from torch import nn
from torch.nn.functional import softplus
from torch_geometric.nn import GraphSAGE, TGNMemory, TransformerConv
from torch_geometric.nn.models.tgn import IdentityMessage, LastAggregator, LastNeighborLoader

from cypher.client import Client
from cypher.text import statements
from gnn.links.next_event_evaluation import paired_precision

BATCH, CHANNELS = 200, 100
GDS_TRAINING = """
MATCH (s:Entity {dataset: $name})-[e]->(t:Entity) WHERE e.row IS NOT NULL AND s <> t
WITH DISTINCT CASE WHEN id(s) < id(t) THEN [s, t] ELSE [t, s] END AS ends
RETURN gds.graph.project($name, ends[0], ends[1], {relationshipType: 'LINK'},
  {undirectedRelationshipTypes: ['*']}).nodeCount;
CALL gds.beta.pipeline.linkPrediction.create($name);
CALL gds.beta.pipeline.linkPrediction.addNodeProperty($name, 'fastRP',
  {mutateProperty: 'embedding', embeddingDimension: 64, randomSeed: 0});
CALL gds.beta.pipeline.linkPrediction.addNodeProperty($name, 'degree', {mutateProperty: 'degree'});
CALL gds.beta.pipeline.linkPrediction.addFeature($name, 'hadamard',
  {nodeProperties: ['embedding', 'degree']});
CALL gds.beta.pipeline.linkPrediction.addLogisticRegression($name);
CALL gds.beta.pipeline.linkPrediction.train($name,
  {pipeline: $name, modelName: $name, targetRelationshipType: 'LINK', randomSeed: 0})
YIELD trainMillis RETURN trainMillis
"""
GDS_FORECAST = """
CALL gds.beta.pipeline.linkPrediction.predict.stream($name,
  {modelName: $name, sampleRate: 0.5, topK: 10, randomSeed: 0, concurrency: 1})
YIELD node1, node2, probability
UNWIND [[node1, node2], [node2, node1]] AS ends
WITH DISTINCT ends, probability ORDER BY probability DESC
WITH ends[0] AS source, collect(ends[1])[..10] AS targets UNWIND targets AS target
RETURN gds.util.asNode(source).entityId AS source, gds.util.asNode(target).entityId AS target
"""


def gds_pipeline(client: Client, name: str) -> list[dict]:
    for statement in statements(GDS_TRAINING):
        client.run_once(statement, {"name": name}, write=True)
    rows = client.run_once(GDS_FORECAST, {"name": name}, write=True)
    client.run_once(
        "CALL gds.model.drop($name) YIELD modelName RETURN 1", {"name": name}, write=True
    )
    return rows


def static_sage(linked, sources: np.ndarray) -> np.ndarray:
    """Return [sources, 10] targets by the dot product of two layers over learned embeddings."""
    torch.manual_seed(0)
    edges = torch.as_tensor(np.stack(linked.nonzero())).long()
    own, network = nn.Embedding(linked.shape[0], 64), GraphSAGE(64, 64, 2)
    both, targets = torch.cat([edges, edges.flip(0)], dim=1), edges[1].unique()
    optimiser = torch.optim.Adam([*own.parameters(), *network.parameters()], 0.01)
    for _ in range(100):
        z, others = network(own.weight, both), targets[torch.randint(len(targets), edges[1].shape)]
        true, false = ((z[edges[0]] * z[ends]).sum(1) for ends in (edges[1], others))
        optimiser.zero_grad()
        (softplus(-true) + softplus(false)).mean().backward()
        optimiser.step()
    scores = (z[sources] @ z.T).detach().numpy()
    scores[(linked[sources].toarray() > 0) | (linked.sum(0) == 0)] = -np.inf
    scores[np.arange(len(sources)), sources] = -np.inf
    return np.argsort(-scores, axis=1)[:, :10]


class TGN(nn.Module):
    """Memory, attention over the last ten neighbours, and an MLP on both ends."""

    def __init__(self, entities: int) -> None:
        super().__init__()
        message = IdentityMessage(1, CHANNELS, CHANNELS)
        self.memory = TGNMemory(entities, 1, CHANNELS, CHANNELS, message, LastAggregator())
        self.attention = TransformerConv(CHANNELS, CHANNELS // 2, 2, dropout=0.1, edge_dim=CHANNELS)
        self.head = nn.Sequential(
            nn.Linear(2 * CHANNELS, CHANNELS), nn.ReLU(), nn.Linear(CHANNELS, 1)
        )
        self.neighbours = LastNeighborLoader(entities, size=10)

    def forward(self, ends: torch.Tensor, rows: slice, times: torch.Tensor) -> torch.Tensor:
        """ends: [3, events] of sources, targets and negatives. Returns [events, 2] logits."""
        nodes, edges, events = self.neighbours(ends.unique())
        state, updated = self.memory(nodes)
        ages = self.memory.time_enc((updated[edges[0]] - times[events]).float())
        source, *others = self.attention(state, edges, ages)[torch.searchsorted(nodes, ends)]
        self.memory.update_state(ends[0], ends[1], times[rows], torch.zeros(ends.shape[1], 1))
        self.neighbours.insert(ends[0], ends[1])
        return torch.cat([self.head(torch.cat([source, other], 1)) for other in others], 1)


def tgn(events, entities: int, patience: int = 3) -> tuple[float, float]:
    """Return the training seconds up to the best validation epoch, and that epoch's test AP."""
    torch.manual_seed(0)
    source, target = torch.as_tensor(events.source).long(), torch.as_tensor(events.target).long()
    times, targets = torch.as_tensor(events.known - events.known[0]).long(), target.unique()
    network, cuts = TGN(entities), [0, *(round(share * len(events)) for share in (0.7, 0.85, 1))]
    optimiser = torch.optim.Adam(network.parameters(), 1e-4)

    def batches(part: int):
        for start in range(cuts[part], cuts[part + 1], BATCH):
            rows = slice(start, min(start + BATCH, cuts[part + 1]))
            false = targets[torch.randint(len(targets), source[rows].shape)]
            yield network(torch.stack([source[rows], target[rows], false]), rows, times)

    spent, epochs = 0.0, []
    while not epochs or epochs.index(max(epochs)) + patience >= len(epochs):
        start = time.perf_counter()
        network.train().memory.reset_state()
        network.neighbours.reset_state()
        for logits in batches(0):
            optimiser.zero_grad()
            (softplus(-logits[:, 0]) + softplus(logits[:, 1])).mean().backward()
            optimiser.step()
            network.memory.detach()
        spent += time.perf_counter() - start
        with torch.no_grad():
            network.eval()
            validation, test = (torch.cat(list(batches(part))).numpy() for part in (1, 2))
        epochs.append((paired_precision(validation), spent, paired_precision(test)))
    return max(epochs)[1:]
