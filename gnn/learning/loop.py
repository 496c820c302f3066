"""The one torch loop: AdamW, early stopping and data parallelism."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from cypher.progress import tracked
from gnn.evaluation.reports import Curve
from gnn.learning import distributed
from gnn.support import openmp  # noqa: F401

_USUAL_SETTINGS: dict[str, Any] = {
    "beta1": 0.9,
    "beta2": 0.999,
    "eps": 1e-8,
    "amsgrad": False,
    "maximize": False,
}


@dataclass(frozen=True)
class Schedule:
    checks: int  # at most
    steps: int  # between two checks
    learning_rate: float
    weight_decay: float = 0.01
    patience: int = 3  # checks without a better validation figure
    least_gain: float = 0  # by which they must be better
    decays: bool = False  # the rate rises for a tenth of the steps, then falls to 0

    def for_examples(self, count: int, per_check: int) -> Schedule:
        """Shorten the schedule for few examples."""
        return replace(self, checks=min(self.checks, 1 + count // per_check))

    def has_levelled(self, figures: list[float]) -> bool:
        earlier, latest = figures[: -self.patience], figures[-self.patience :]
        return bool(earlier) and max(latest) <= max(earlier) + self.least_gain

    def rate_factor(self, steps_taken: int) -> float:
        progress = (steps_taken + 1) / (self.checks * self.steps + 1)
        return min(10 * progress, 1 - progress) if self.decays else 1


def fit(
    network: nn.Module,
    loss: Callable[[], Tensor],
    schedule: Schedule,
    validate: Callable[[], float] | None = None,
    shrink: Callable[[], bool] = lambda: False,
) -> Curve:
    """Train the network, with one step for each call of `loss`.

    With `validate` (higher is better), stop early and keep the best weights. When the GPU's memory
    runs out, `shrink` makes the batches smaller, or says that it cannot.
    """
    step = stepper(network, loss, schedule, shrink)
    curve, best_weights = Curve(loss=[], validation=[]), None
    for check in tracked(range(1, schedule.checks + 1), "Training", schedule.checks, logged=False):
        network.train()
        curve.loss.append(float(torch.stack([step() for _ in range(schedule.steps)]).mean()))
        network.eval()
        if validate is None:
            continue
        with torch.no_grad():  # every rank must reach the same verdict
            curve.validation.append(float(distributed.averaged([torch.tensor(validate())])[0]))
        if curve.best_check == check:
            best_weights = {name: value.clone() for name, value in network.state_dict().items()}
        if schedule.has_levelled(curve.validation):
            break
    if best_weights:
        network.load_state_dict(best_weights)
    return curve


def stepper(
    network: nn.Module,
    loss: Callable[[], Tensor],
    schedule: Schedule,
    shrink: Callable[[], bool] = lambda: False,
) -> Callable[[], Tensor]:
    """Return a function that takes one step of the optimiser, and returns the loss before it."""
    weights = list(network.parameters())
    update = _AdamW(weights, schedule)

    def loss_and_gradients() -> tuple[Tensor, list[Tensor]]:
        while True:
            try:
                value = loss()
                # Zeros for unused weights, so that all ranks exchange the same tensors.
                return value, list(torch.autograd.grad(value, weights, materialize_grads=True))
            except torch.OutOfMemoryError:
                if not shrink():
                    raise

    def step() -> Tensor:
        value, gradients = loss_and_gradients()
        update([gradient.contiguous() for gradient in distributed.averaged(gradients)])
        return value.detach()

    return step


class _AdamW:
    """The state for torch's `adamw` function. Its class takes seconds to import a compiler."""

    def __init__(self, weights: Sequence[Tensor], schedule: Schedule) -> None:
        self._weights, self._schedule = [weight.detach() for weight in weights], schedule
        self._means, self._squares = ([torch.zeros_like(own) for own in weights] for _ in "12")
        self._counts = [own.new_zeros((), dtype=torch.float32) for own in weights]
        self._steps_taken = 0

    def __call__(self, gradients: list[Tensor]) -> None:
        schedule = self._schedule
        adamw(
            self._weights,
            gradients,
            self._means,
            self._squares,
            [],
            self._counts,
            fused=True,
            lr=schedule.learning_rate * schedule.rate_factor(self._steps_taken),
            weight_decay=schedule.weight_decay,
            **_USUAL_SETTINGS,
        )
        self._steps_taken += 1
