"""What all the networks share: they are stored as their weights, and rebuilt from them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Self

import torch
from pydantic_core import core_schema
from torch import nn

from gnn.support.arrays import Array

type Weights = Mapping[str, Array]


class Network(nn.Module, ABC):
    """A field of this type in a `Record` is read from, and written as, its weights."""

    @classmethod
    @abstractmethod
    def shaped_like(cls, weights: Weights) -> Self:
        """Return an untrained network of the sizes that these weights have."""

    @classmethod
    def from_weights(cls, weights: Weights) -> Self:
        network = cls.shaped_like(weights)
        network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        return network.eval()

    def weights(self) -> dict[str, Array]:
        return {name: value.cpu().numpy() for name, value in self.state_dict().items()}

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(
            lambda given: given if isinstance(given, cls) else cls.from_weights(given),
            serialization=core_schema.plain_serializer_function_ser_schema(cls.weights),
        )
