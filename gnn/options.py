"""What a user may say about a training run."""

from dataclasses import dataclass

from cypher.errors import InputError, require_choice

TASKS = ("nodes", "events", "anomalies", "links")
FIGURES = {"auprc": "AUPRC", "recallAt10": "recall@10", "macroF1": "macro-F1", "rocAuc": "ROC-AUC"}
SPLITS = ("time", "random")
DETECTORS = ("evidence", "network", "both")
# What `train anomalies` keeps from its last run, unless told otherwise.
REMEMBERED = ("budget", "detector", "window", "internal", "allow")
MOST_LINKS_PER_SOURCE = 100


@dataclass(frozen=True)
class TrainOptions:
    seed: int = 0
    device: str | None = None
    since: str | None = None
    until: str | None = None
    publish: bool = True
    force: bool = False
    top: int = 10
    limit: int = 10_000
    budget: int | None = None
    embeddings: bool = False
    young: str | None = None
    split: str = "time"
    horizon: str | None = None
    detector: str | None = None
    window: str | None = None
    internal: list[str] | None = None
    allow: list[str] | None = None

    def __post_init__(self) -> None:
        require_choice("--split", self.split, SPLITS)
        require_choice("--detector", self.detector, DETECTORS)
        if not 1 <= self.top <= MOST_LINKS_PER_SOURCE:
            raise InputError(f"--top {self.top}: choose from 1 to {MOST_LINKS_PER_SOURCE}.")
        if self.limit < 0:
            raise InputError(f"--limit {self.limit}: give a number of links, or 0 for no limit.")
        if self.budget is not None and self.budget < 0:
            raise InputError(f"--budget {self.budget}: give a number from 0 up.")
        if not 0 <= self.seed < 2**31:
            raise InputError(f"--seed {self.seed}: choose from 0 to {2**31 - 1}.")
