"""Fitting the gated network to labelled events, and applying it to them."""

from dataclasses import dataclass
from itertools import cycle

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from gnn.evaluation import metrics
from gnn.evaluation.reports import Curve
from gnn.events import tuning
from gnn.events.experiment import EventExamples, Experiment
from gnn.events.inputs import COMPONENTS
from gnn.events.replay import Replay
from gnn.layers.gated import GatedNetwork
from gnn.learning import loop
from gnn.learning.loop import Schedule
from gnn.support.arrays import Array


@dataclass(frozen=True)
class ReplayedNetwork:
    """The network, with the history that it must pass through to reach any example."""

    network: GatedNetwork
    replay: Replay
    block_size: int

    @staticmethod
    def untrained(experiment: Experiment, device: torch.device) -> ReplayedNetwork:
        inputs, x = experiment.inputs, experiment.training.x
        training_events = experiment.split.train[-1] + 1
        block_size = int(np.clip(training_events // tuning.BLOCKS, *tuning.BLOCK_SIZES))
        network = GatedNetwork(x.shape[1], COMPONENTS).to(device)
        network.standardise.fit(torch.as_tensor(x, device=device))
        replay = Replay(inputs.messages(), inputs.entities, block_size, device)
        return ReplayedNetwork(network, replay, block_size)

    def fit(
        self, examples: EventExamples, passes: int, validation: EventExamples | None = None
    ) -> Curve:
        """Take a step for each window of the history, in order, pass after pass."""
        assert examples.weight is not None
        windows, shares = self._windows(examples), examples.weight / examples.weight.sum()
        upcoming = cycle(windows)

        def loss() -> Tensor:
            embedding, span = self._embed(examples, next(upcoming))
            logits = self.network.classify(embedding)
            truth, weight = (torch.as_tensor(a[span]).to(logits) for a in (examples.truth, shares))
            total = binary_cross_entropy_with_logits(logits, truth, weight, reduction="sum")
            return total * len(windows)

        def figure() -> float:
            assert validation is not None
            logits, _ = self.outputs(validation)
            return -float(metrics.log_losses(validation.truth, logits).mean())

        schedule = Schedule(passes, len(windows), tuning.LEARNING_RATE, patience=tuning.PATIENCE)
        return loop.fit(self.network, loss, schedule, figure if validation else None)

    @torch.no_grad()
    def outputs(self, examples: EventExamples) -> tuple[Array, Array]:
        """Return the logits and the embeddings."""
        embedding = torch.cat(
            [self._embed(examples, bounds)[0] for bounds in self._windows(examples)]
        )
        return self.network.classify(embedding).cpu().numpy(), embedding.cpu().numpy()

    def _windows(self, examples: EventExamples) -> list[Array]:
        return self.replay.windows(tuning.BLOCKS_PER_STEP, examples.rows[-1] + 1)

    def _embed(self, examples: EventExamples, bounds: Array) -> tuple[Tensor, slice]:
        """Advance through a window, and return the embeddings of the span of examples in it."""
        if bounds[0] == 0:
            self.replay.restart()
        span = slice(*np.searchsorted(examples.rows, bounds[[0, -1]]))
        states = self.replay.through(self.network, bounds)
        x = torch.as_tensor(examples.x[span], device=states.device)
        return self.network.embed(x, states[examples.rows[span] - bounds[0]]), span
