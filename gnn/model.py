"""The stored form of a trained model: JSON settings and arrays in one safetensors blob."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import safetensors.numpy

from cypher.errors import GraphwardenError
from gnn.graph import Array, Graph

FORMAT_VERSION = 2
_SETTINGS = "settings.json"


@dataclass(frozen=True)
class Model:
    """Holds no code and no running state, so loading one runs nothing."""

    task: str
    settings: dict[str, Any]
    arrays: dict[str, Array]

    def to_bytes(self) -> bytes:
        header = {"format": FORMAT_VERSION, "task": self.task, "settings": self.settings}
        arrays = {name: np.ascontiguousarray(array) for name, array in self.arrays.items()}
        arrays[_SETTINGS] = np.frombuffer(json.dumps(header).encode(), np.uint8)
        return safetensors.numpy.save(arrays)

    @staticmethod
    def from_bytes(stored: bytes) -> Model:
        arrays = safetensors.numpy.load(stored)
        header = json.loads(arrays.pop(_SETTINGS).tobytes())
        if header["format"] > FORMAT_VERSION:
            raise GraphwardenError("This model was trained by a newer Graphwarden. Upgrade it.")
        return Model(header["task"], header["settings"], arrays)


@dataclass(frozen=True)
class HeldOut:
    """How the evaluated model scored the items that it had not learned from."""

    truth: Array  # of the test part
    score: Array
    validation_truth: Array
    validation_score: Array


@dataclass(frozen=True)
class Trained:
    """A model refitted on all the data, and the held-out figures of its evaluation."""

    model: Model
    metrics: dict[str, Any]  # its "charts" are stored apart
    beats_chance: bool = True


@dataclass(frozen=True)
class Unseen:
    """The labels that have come since a model was trained."""

    graph: Graph  # without them
    rows: Array
    truth: Array
    share: float  # of all labels
