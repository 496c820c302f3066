"""Where each group of features lies in an entity's row of the trees' table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gnn.support.arrays import Array


@dataclass(frozen=True)
class Layout:
    """The profile; blocks as wide as it, of the neighbours' profiles; then the known threats.

    The blocks are the mean, greatest and least in each direction, the mean over the close partners,
    and the mean two hops away. Each path of `known_threats` then has a weight and a rate.
    """

    features: int  # of the profile
    directions: int

    @property
    def direction_names(self) -> tuple[str, ...]:
        return ("any",) if self.directions == 1 else ("out", "in")

    @cached_property
    def profile(self) -> slice:
        return self._block(0)

    @cached_property
    def means(self) -> list[slice]:
        """The means over the network's relations: each direction, then the close partners."""
        return [self._block(1 + 3 * relation) for relation in range(self.directions + 1)]

    @cached_property
    def two_hops(self) -> slice:
        return self._block(2 + 3 * self.directions)

    @cached_property
    def first_label(self) -> int:
        """The first column that depends on labels."""
        return int(self.two_hops.stop)

    @cached_property
    def threat_weights(self) -> slice:
        return slice(self.first_label, None, 2)

    @cached_property
    def threat_rates(self) -> slice:
        return slice(self.first_label + 1, None, 2)

    @cached_property
    def one_hop_paths(self) -> Array:
        """For each relation, the place of its partners among the paths of `known_threats`."""
        return np.arange(self.directions + 1) * (1 + self.directions)

    @cached_property
    def threats_among(self) -> Array:
        """For each relation, the column that weighs its known threats. Their rate follows it."""
        return np.asarray(self.first_label + 2 * self.one_hop_paths)

    def _block(self, index: int) -> slice:
        return slice(index * self.features, (index + 1) * self.features)
