"""Boosted trees: grown by LightGBM, and stored as its text."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import NamedTuple

from pydantic import RootModel

from gnn.learning import lightgbm_call, lightgbm_process
from gnn.learning.forest import Forest
from gnn.support import openmp  # noqa: F401  (LightGBM needs torch's runtime)
from gnn.support.arrays import Array
from gnn.support.threads import openmp_threads


class Examples(NamedTuple):
    x: Array
    truth: Array


@dataclass(frozen=True)
class Boosting:
    """LightGBM's parameters, under its names. The defaults suit wide tables with few threats."""

    rounds: int = 600  # at most, where there is validation
    objective: str = "binary"
    num_class: int = 1
    learning_rate: float = 0.06
    num_leaves: int = 24
    min_data_in_leaf: int | None = None  # by default a fiftieth of the examples, from 2 to 20
    feature_fraction: float = 0.25
    lambda_l2: float = 5
    max_bin: int = 63
    max_delta_step: float = 0
    min_gain_to_split: float = 0


class Trees(RootModel[str]):
    """In a `Record`, this is read from and written as LightGBM's text."""

    @staticmethod
    def fit(
        x: Array,
        y: Array,
        seed: int,
        boosting: Boosting,
        *,
        validation: Examples | None = None,
        weight: Array | None = None,
    ) -> Trees:
        parameters = asdict(boosting) | {
            "min_data_in_leaf": boosting.min_data_in_leaf or min(max(len(y) // 50, 2), 20),
            "seed": seed,
            "deterministic": True,
            "force_col_wise": True,
            "num_threads": openmp_threads(),
            "verbosity": -1,
        }
        rounds = parameters.pop("rounds")
        training = {"data": x, "label": y, "weight": weight}
        held_out = {"data": validation.x, "label": validation.truth} if validation else {}
        grow = lightgbm_process.grower.grow if lightgbm_process.IS_NEEDED else lightgbm_call.grow
        return Trees(grow(parameters, rounds, training, held_out))

    @property
    def rounds(self) -> int:
        return len(self.forest.roots) // self.forest.outputs

    @cached_property
    def forest(self) -> Forest:
        return Forest.parse(self.root)

    def logits(self, x: Array) -> Array:
        """Return LightGBM's raw score: [rows], or [rows, classes] for several classes."""
        scores = self.forest.raw_scores(x)
        return scores if self.forest.outputs > 1 else scores[:, 0]
