"""The one torch loop: device, optimiser, early stopping and data parallelism."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache

import psutil
import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from cypher.errors import InputError
from cypher.progress import tracked
from gnn import distributed
from gnn.graph import Array


@dataclass(frozen=True)
class Schedule:
    checks: int  # at most
    steps: int  # between two checks
    learning_rate: float
    weight_decay: float = 0.01
    patience: int = 3  # checks without a better validation figure
    decays: bool = False  # the rate rises for a tenth of the steps, then falls to 0

    def for_examples(self, count: int, per_check: int) -> Schedule:
        """Few examples need fewer steps."""
        return replace(self, checks=min(self.checks, 1 + count // per_check))


@dataclass
class Curve:
    """The training loss and the validation figure at each check."""

    loss: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)

    @property
    def best(self) -> int:
        return 1 + self.validation.index(max(self.validation))


def choose_device(name: str | None) -> torch.device:
    """Return the named device or, by default, the GPU where there is one."""
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if name in (None, "auto"):
        name = "cuda" if torch.cuda.is_available() else "cpu"
    available = ["cpu", *(["cuda", *gpus] if gpus else [])]
    if name not in available:
        raise InputError(f"--device {name}: this machine has {', '.join(available)}.")
    if name == "cuda" and "LOCAL_RANK" in os.environ:  # torchrun's processes take a GPU each
        name = gpus[int(os.environ["LOCAL_RANK"]) % len(gpus)]
    return torch.device(name)


def free_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    return int(psutil.virtual_memory().available)


@cache
def training_precision(device: torch.device) -> torch.dtype:
    """Return bfloat16 where the processor multiplies it natively. Elsewhere it is slower."""
    native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


@contextmanager
def on_one_thread() -> Iterator[None]:
    """For small operations, between which idle threads would spin on cores that others need."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


class Optimiser:
    """AdamW through torch's functional form: its classes import a compiler, which takes 2 s."""

    def __init__(self, network: nn.Module, schedule: Schedule) -> None:
        self._schedule, self._taken = schedule, 0
        self._weights: list[Tensor] = list(network.parameters())
        self._means = [torch.zeros_like(weight) for weight in self._weights]
        self._squares = [torch.zeros_like(weight) for weight in self._weights]
        self._steps = [weight.new_zeros(()) for weight in self._weights]

    def gradients(self, loss: Tensor) -> list[Tensor]:
        found = torch.autograd.grad(loss, self._weights, materialize_grads=True)
        return [gradient.contiguous() for gradient in found]

    def step(self, gradients: list[Tensor]) -> None:
        schedule, self._taken = self._schedule, self._taken + 1
        rate, done = schedule.learning_rate, self._taken / (schedule.checks * schedule.steps + 1)
        rate *= min(10 * done, 1 - done) if schedule.decays else 1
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
                lr=rate,
                weight_decay=self._schedule.weight_decay,
            )


def fit(
    network: nn.Module,
    loss: Callable[[], Tensor],
    schedule: Schedule,
    validate: Callable[[], float] | None = None,
    shrink: Callable[[], bool] = lambda: False,
) -> Curve:
    """Take a step for each call of `loss`.

    With `validate` (higher is better), stop early and keep the best weights. When the GPU's memory
    runs out, `shrink` makes the batches smaller, or says that it cannot.
    """
    optimiser, curve, best_weights = Optimiser(network, schedule), Curve(), None

    def gradients() -> tuple[Tensor, list[Tensor]]:
        while True:
            try:
                value = loss()
                return value.detach(), optimiser.gradients(value)
            except torch.OutOfMemoryError:
                if not shrink():
                    raise

    for check in tracked(range(1, schedule.checks + 1), "Training", schedule.checks, logged=False):
        network.train()
        losses = []
        for _ in range(schedule.steps):
            value, own = gradients()
            optimiser.step(distributed.averaged(own))
            losses.append(value)
        curve.loss.append(float(torch.stack(losses).mean()))
        if validate is None:
            continue
        network.eval()
        with torch.no_grad():  # every rank must reach the same verdict
            curve.validation.append(float(distributed.averaged([torch.tensor(validate())])[0]))
        if curve.best == check:
            best_weights = {name: value.clone() for name, value in network.state_dict().items()}
        elif check - curve.best >= schedule.patience:
            break
    if best_weights:
        network.load_state_dict(best_weights)
    network.eval()
    return curve


def weights_of(network: nn.Module, key: str = "network") -> dict[str, Array]:
    return {f"{key}.{name}": value.cpu().numpy() for name, value in network.state_dict().items()}


def restore(network: nn.Module, arrays: Mapping[str, Array], key: str = "network") -> None:
    network.load_state_dict(
        {name: torch.tensor(arrays[f"{key}.{name}"]) for name in network.state_dict()}
    )
    network.eval()
