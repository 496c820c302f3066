"""Scoring events as they arrive, with the features and states that batch scoring has."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch

from gnn.events.inputs import EventInputs
from gnn.events.model import EventModel
from gnn.events.preparation import in_reading_order
from gnn.events.queue import Scored
from gnn.events.reasons import EventReasons
from gnn.events.replay import Replay
from gnn.events.tuning import HISTORY
from gnn.graph import Events, Graph, Spare
from gnn.learning.devices import CPU
from gnn.support.arrays import Array


class EventAnswer(NamedTuple):
    """The last two are None unless the event raises an alert."""

    score: float | None = None
    predicted_type: str | None = None
    reasons: list[str] | None = None
    expected_loss: float | None = None


class LiveEvents:
    @torch.no_grad()
    def __init__(
        self, model: EventModel, history: Graph, spare: Spare, alert_level: float | None = None
    ) -> None:
        """`history` is prepared. With a budget, `alert_level` is the priority that fills it."""
        self._model, self._graph, self._alert_level = model, history, alert_level
        self._inputs = inputs = EventInputs(in_reading_order(history), model.encoding, spare)
        self._replay = Replay(inputs.messages(), inputs.entities, model.block_size, CPU)
        inputs.catch_up(model.context)
        if model.uses_network:
            self._replay.catch_up(model.network)

    def add(self, events: Events, *, keep: bool = True) -> list[EventAnswer]:
        """Judge new events, which are known no earlier than the last that was kept."""
        model, (probability, x) = self._model, self.scores(events, keep=keep)
        scored = Scored.of(self._graph, events, probability)
        if self._alert_level is None:
            is_alert = scored.alerts(model.blend.threshold, None)
        else:
            is_alert = scored.priority >= self._alert_level
        names, codes = model.vocabulary, model.types.codes(model.encoding, x, is_alert).tolist()
        answers = [
            EventAnswer(p, names[c]) for p, c in zip(probability.tolist(), codes, strict=True)
        ]
        if len(rows := np.flatnonzero(is_alert)):
            reasons, losses = self.reasons.of(events[rows], x[rows]), scored.expected_loss[rows]
            for row, why, loss in zip(rows, reasons, losses.tolist(), strict=True):
                known_loss = None if np.isnan(loss) else loss
                answers[row] = answers[row]._replace(reasons=why, expected_loss=known_loss)
        return answers

    @torch.no_grad()
    def scores(self, events: Events, *, keep: bool = True) -> tuple[Array, Array]:
        """Return the probabilities and the features. Without `keep`, no later event sees these."""
        model, states = self._model, None
        x, messages = self._inputs.append(events, model.context, keep=keep)
        if model.uses_network:
            states = self._replay.follow(model.network, messages, keep=keep)
        return model.probability(x, states), x

    def add_late_threats(self, events: Events, known: float) -> None:
        """Take in that these earlier events have become known as threats."""
        if HISTORY in self._model.context and events.time is not None:
            for source, target, time in zip(events.source, events.target, events.time, strict=True):
                self._inputs.histories.add_late_threat(source, target, time, known)

    @cached_property
    def reasons(self) -> EventReasons:
        return EventReasons(self._model)
