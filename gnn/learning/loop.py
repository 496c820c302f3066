"""The one torch loop: AdamW, early stopping and data parallelism."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from cypher.progress import tracked
from gnn.evaluation.reports import Curve
from gnn.learning import distributed


@dataclass(frozen=True)
class Schedule:
    checks: int  # at most
    steps: int  # between two checks
    learning_rate: float
    weight_decay: float = 0.01
    patience: int = 3  # checks without a better validation figure
    decays: bool = False  # the rate rises for a tenth of the steps, then falls to 0

    def for_examples(self, count: int, per_check: int) -> Schedule:
        """Shorten the schedule for few examples."""
        return replace(self, checks=min(self.checks, 1 + count // per_check))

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
        elif check - curve.best_check >= schedule.patience:
            break
    if best_weights:
        network.load_state_dict(best_weights)
    network.zero_grad()
    return curve


def stepper(
    network: nn.Module,
    loss: Callable[[], Tensor],
    schedule: Schedule,
    shrink: Callable[[], bool] = lambda: False,
) -> Callable[[], Tensor]:
    """Return a function that takes one step of the optimiser, and returns the loss before it."""
    weights = list(network.parameters())
    optimiser = torch.optim.AdamW(
        weights, schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True
    )
    rates = torch.optim.lr_scheduler.LambdaLR(optimiser, schedule.rate_factor)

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
        for weight, gradient in zip(weights, distributed.averaged(gradients), strict=True):
            weight.grad = gradient.contiguous()
        optimiser.step()
        rates.step()
        return value.detach()

    return step
