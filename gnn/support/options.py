"""What a user may say about any training run. Each task's `options` adds its own."""

from dataclasses import dataclass

from cypher.errors import InputError


@dataclass(frozen=True)
class RunOptions:
    seed: int = 0
    device: str | None = None
    since: str | None = None
    until: str | None = None
    publish: bool = True
    force: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.seed < 2**31:
            raise InputError(f"--seed {self.seed}: choose from 0 to {2**31 - 1}.")

    @property
    def has_span(self) -> bool:
        return self.since is not None or self.until is not None


@dataclass(frozen=True)
class BudgetOptions(RunOptions):
    """For the tasks that fill the analysts' queue."""

    budget: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.budget is not None and self.budget < 0:
            raise InputError(f"--budget {self.budget}: give a number from 0 up.")
