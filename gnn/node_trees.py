"""The trees that score entities, with and without the known threats nearby."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gnn.graph import Array
from gnn.trees import Trees


@dataclass(frozen=True)
class NodeTrees:
    """Trees that lean on nearby labels judge badly where there are none, as in a new period."""

    aided: Trees
    unaided: Trees | None
    labels: int  # the first column that describes the known threats

    @staticmethod
    def fit(
        x: Array, y: Array, seed: int, labels: int, with_unaided: bool, **settings: Any
    ) -> NodeTrees:
        if not with_unaided:
            return NodeTrees(Trees.fit(x, y, seed, **settings), None, labels)
        if validation := settings.pop("validation", None):
            validation = validation[0][:, :labels], validation[1]
        unaided = Trees.fit(x[:, :labels], y, seed, validation=validation, **settings)
        settings["rounds"] = unaided.rounds
        return NodeTrees(Trees.fit(x, y, seed, **settings), unaided, labels)

    @staticmethod
    def from_settings(texts: list[str], labels: int) -> NodeTrees:
        aided, *unaided = map(Trees, texts)
        return NodeTrees(aided, next(iter(unaided), None), labels)

    def to_settings(self) -> list[str]:
        return [trees.text for trees in (self.aided, self.unaided) if trees]

    def logits(self, x: Array) -> Array:
        if self.unaided is None:
            return self.aided.logits(x)
        logits, alone = np.empty(len(x)), is_isolated(x[:, self.labels :])
        logits[alone], logits[~alone] = self.unaided.logits(x[alone]), self.aided.logits(x[~alone])
        return logits


def is_isolated(nearby: Array) -> Array:
    """Return whether each entity has no label within reach, from its weights and rates in turn."""
    return np.asarray(np.isnan(nearby[:, 1::2]).all(1))
