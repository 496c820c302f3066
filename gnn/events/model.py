"""A trained model of events."""

import numpy as np
import torch
from torch import Tensor

from gnn.events.inputs import EventEncoding
from gnn.events.types import EventTypes
from gnn.layers.gated import GatedNetwork
from gnn.learning.blend import Blend, Logits
from gnn.learning.trees import Trees
from gnn.support.arrays import Array
from gnn.support.records import Record


class EventModel(Record):
    encoding: EventEncoding
    context: list[str]  # the groups of features that it reads
    block_size: int
    network: GatedNetwork
    trees: Trees
    blend: Blend
    types: EventTypes
    labelled_until: float | None = None  # when the last event that it learned from was known

    @property
    def uses_network(self) -> bool:
        return self.blend.network_share > 0

    def probability(self, x: Array, states: Tensor | None) -> Array:
        logits = Logits(*np.zeros((2, len(x))))
        if states is not None:
            logits.network[:] = self.network(torch.as_tensor(x).to(states.device), states).cpu()
        if self.blend.network_share < 1:
            logits.trees[:] = self.trees.logits(x)
        return self.blend.probability(logits)

    @property
    def vocabulary(self) -> tuple[str, ...]:
        return self.types.known.vocabulary
