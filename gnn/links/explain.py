"""Why a link is forecast: the earlier events around its two ends."""

import numpy as np

from gnn.explanations.evidence import Explanation
from gnn.explanations.pairs import PairHistory
from gnn.graph import Graph
from gnn.graph.contraction import contracted
from gnn.learning.devices import CPU
from gnn.links.model import LinkModel
from gnn.links.timeline import link_events
from gnn.support.arrays import Array


def explain_link(model: LinkModel, graph: Graph, ends: Array, score: float) -> Explanation:
    """Explain the published `score` of the link between these two entities."""
    graph = contracted(graph, keep_scored=False)
    history = PairHistory(graph, graph.events, ends, score)
    return history.explain(lambda earlier: _score_of_link(model, earlier, history.ends))


def _score_of_link(model: LinkModel, graph: Graph, ends: Array) -> float:
    """Score one link, whether or not it is among its source's candidates."""
    if not len(graph.events):
        return 0
    graph, events, _ = link_events(graph)
    forecaster = model.forecaster(graph, events, CPU)
    now, source, target = forecaster.period, ends[:1].astype(np.int64), ends[1]
    (candidates,), _ = now.history.candidates(now.snapshot, source)
    targets = np.r_[target, candidates[(candidates != target) & (candidates >= 0)]][None]
    _, pair_x = now.history.given(source, targets)
    ranked, logits = forecaster.best_of(source, targets, pair_x, targets.shape[1])
    return float(model.calibration.probability(logits[ranked == target])[0])
