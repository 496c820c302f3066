"""The stored form of a trained model: one safetensors blob, with its JSON as one of the arrays.

It holds no code, so loading one runs nothing.
"""

import json
from dataclasses import dataclass

import numpy as np
import safetensors.numpy

from cypher.errors import GraphwardenError
from gnn.store.upgrades import upgraded
from gnn.support.arrays import Array
from gnn.support.records import Json, Record

FORMAT_VERSION = 4
_HEADER = "settings.json"
_ARRAY = "$array"  # {"$array": name} stands in the JSON where an array belongs


class Inputs(Record):
    """What a model reads from a dataset, in the words of an error message."""

    events: str
    columns: list[str]


@dataclass(frozen=True)
class StoredModel:
    task: str
    reads: Inputs
    content: Json  # the task's model, whose JSON may hold arrays

    def parse[Model: Record](self, model_type: type[Model]) -> Model:
        return model_type.model_validate(self.content)

    def to_bytes(self) -> bytes:
        arrays: dict[str, Array] = {}

        def set_aside(array: Array) -> Json:
            arrays[name := str(len(arrays))] = np.ascontiguousarray(array)
            return {_ARRAY: name}

        header = {"format": FORMAT_VERSION, "task": self.task, "reads": self.reads.to_json()}
        text = json.dumps(header | {"model": self.content}, default=set_aside)
        return safetensors.numpy.save(arrays | {_HEADER: np.frombuffer(text.encode(), np.uint8)})

    @staticmethod
    def from_bytes(stored: bytes) -> StoredModel:
        arrays = safetensors.numpy.load(stored)

        def put_back(value: Json) -> Json | Array:
            return arrays[name] if isinstance(name := value.get(_ARRAY), str) else value

        header = json.loads(arrays.pop(_HEADER).tobytes(), object_hook=put_back)
        if header["format"] > FORMAT_VERSION:
            raise GraphwardenError("This model was trained by a newer Graphwarden. Upgrade it.")
        if header["format"] < FORMAT_VERSION:
            header = upgraded(header, arrays)
        return StoredModel(header["task"], Inputs.model_validate(header["reads"]), header["model"])
