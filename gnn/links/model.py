"""A trained model of links."""

import numpy as np
import torch

from gnn.graph import Events, Graph
from gnn.layers.link_ranker import LinkRanker
from gnn.learning.calibration import Calibration
from gnn.links.forecaster import Forecaster
from gnn.links.inputs import History, HistoryEncoding
from gnn.links.periods import Period, Role
from gnn.links.risk import RiskModel
from gnn.support.records import Record


class LinkModel(Record):
    encoding: HistoryEncoding
    network: LinkRanker
    calibration: Calibration  # from the logarithm of the expected links to a probability
    horizon: float | None  # none without times
    risk: RiskModel | None = None

    def forecaster(self, graph: Graph, events: Events, device: torch.device) -> Forecaster:
        """Apply the network to the graph after all of its events."""
        history = History(graph, events, self.encoding)
        now = Period(Role.NOW, history, history.freeze(len(events)), events[np.arange(0)])
        return Forecaster(self.network.to(device), now)
