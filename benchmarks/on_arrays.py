"""The tasks without the commands, for benchmarks that look inside a run or time it alone."""

import numpy as np

from cypher import dataset as datasets
from cypher.client import Client
from gnn import task as tasks
from gnn import workflow
from gnn.graph import Graph
from gnn.nodes.model import NodeModel
from gnn.nodes.parts import BOOSTED, DEEP, GRAPHSAGE
from gnn.options import TrainOptions
from gnn.store.store import Store


def graph_for(client: Client, name: str, task: str) -> Graph:
    return Store(client, datasets.require(client, name)).pull_for([task], has_gds=False).graph


def model_in_use(client: Client, name: str, task: str):
    store = Store(client, datasets.require(client, name))
    saved = workflow.load(store, store.runs_in_use()[task])
    return saved.model.parse(on_cpu(task).model_type)


def on_cpu(task: str, **options) -> tasks.AnyTask:
    return tasks.create_task(task, TrainOptions(device="cpu", **options))


def train(task: str, graph: Graph, **options):
    """Return the model and its report."""
    return tasks.train(on_cpu(task, **options), graph)


def threat_scores(model: NodeModel, graph: Graph) -> np.ndarray:
    return on_cpu("nodes", budget=1).score(model, graph).score  # a short queue needs few reasons


def without_networks(model: NodeModel) -> NodeModel:
    """Return the model with its other parts alone, in the same proportions."""
    (kind,) = model.kinds
    shares = kind.blend.shares | {GRAPHSAGE: 0, DEEP: 0}
    shares = shares if any(shares.values()) else {BOOSTED: 1}
    shares = {part: share / sum(shares.values()) for part, share in shares.items()}
    return NodeModel(kinds=[kind.replace(blend=kind.blend.replace(shares=shares))])
