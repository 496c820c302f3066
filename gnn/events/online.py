"""Scoring events as they arrive, with the features and states that batch scoring has."""

import torch

from gnn.events.inputs import EventInputs, in_reading_order
from gnn.events.model import EventModel
from gnn.events.replay import Replay
from gnn.graph import Events, Graph, Spare
from gnn.learning.devices import CPU


class LiveEvents:
    @torch.no_grad()
    def __init__(self, model: EventModel, history: Graph, spare: Spare) -> None:
        self._model = model
        self._inputs = inputs = EventInputs(in_reading_order(history), model.encoding, spare)
        self._replay = Replay(inputs.messages(), inputs.entities, model.block_size, CPU)
        inputs.catch_up()
        if model.uses_network:
            self._replay.catch_up(model.network)

    @torch.no_grad()
    def add(self, events: Events) -> tuple[list[float], list[str]]:
        """Return the scores and types of new events, which are known no earlier than the last."""
        model = self._model
        x, messages = self._inputs.append(events, model.context)
        states = self._replay.follow(model.network, messages) if model.uses_network else None
        probability, codes = model.judge(x, states)
        names = model.vocabulary
        return probability.tolist(), [names[code] for code in codes.tolist()]
