"""The one torch loop: device, optimiser and early stopping."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from cypher.errors import InputError
from gnn.graph import Array

_WEIGHTS = "network."


@dataclass(frozen=True)
class Schedule:
    epochs: int
    learning_rate: float
    weight_decay: float = 0.01
    check_every: int = 1
    patience: int = 3  # checks without a better validation figure


def choose_device(name: str | None) -> torch.device:
    """Return the named device or, by default, the GPU where there is one."""
    if name in (None, "auto"):
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    available = ["cpu", *(["cuda", *gpus] if gpus else [])]
    if name not in available:
        raise InputError(f"--device {name}: this machine has {', '.join(available)}.")
    return torch.device(name)


class Optimiser:
    """AdamW through torch's functional form: its classes import a compiler, which takes 2 s."""

    def __init__(self, network: nn.Module, schedule: Schedule) -> None:
        self._schedule = schedule
        self._weights: list[Tensor] = list(network.parameters())
        self._means = [torch.zeros_like(weight) for weight in self._weights]
        self._squares = [torch.zeros_like(weight) for weight in self._weights]
        self._steps = [weight.new_zeros(()) for weight in self._weights]

    def step(self, loss: Tensor) -> None:
        gradients = [gradient.contiguous() for gradient in torch.autograd.grad(loss, self._weights)]
        with torch.no_grad():
            adam(
                *(self._weights, gradients, self._means, self._squares, [], self._steps),
                fused=True,
                decoupled_weight_decay=True,
                amsgrad=False,
                maximize=False,
                beta1=0.9,
                beta2=0.999,
                eps=1e-8,
                lr=self._schedule.learning_rate,
                weight_decay=self._schedule.weight_decay,
            )


def fit(
    network: nn.Module,
    losses: Callable[[], Iterable[Tensor]],
    schedule: Schedule,
    validate: Callable[[], float] | None = None,
) -> int:
    """Take a step for each loss of each epoch, and return the number of epochs that count.

    With `validate` (higher is better), stop early and keep the best weights.
    """
    optimiser = Optimiser(network, schedule)
    best, best_epoch, best_weights = float("-inf"), schedule.epochs, None
    for epoch in range(1, schedule.epochs + 1):
        network.train()
        for loss in losses():
            optimiser.step(loss)
        if validate is None or epoch % schedule.check_every:
            continue
        network.eval()
        with torch.no_grad():
            figure = validate()
        if figure > best:
            best, best_epoch = figure, epoch
            best_weights = {name: value.clone() for name, value in network.state_dict().items()}
        elif epoch - best_epoch >= schedule.patience * schedule.check_every:
            break
    if best_weights:
        network.load_state_dict(best_weights)
    network.eval()
    return best_epoch


def weights_of(network: nn.Module) -> dict[str, Array]:
    return {_WEIGHTS + name: value.cpu().numpy() for name, value in network.state_dict().items()}


def restore(network: nn.Module, arrays: Mapping[str, Array]) -> None:
    network.load_state_dict(
        {name: torch.tensor(arrays[_WEIGHTS + name]) for name in network.state_dict()}
    )
    network.eval()
