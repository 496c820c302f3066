"""Where each group of features lies in an entity's row of the trees' table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gnn.support.arrays import Array


@dataclass(frozen=True)
class Layout:
    """The profile; blocks as wide as it, of the neighbours' profiles; then the known threats.

    The blocks are the mean, greatest and least in each direction, the mean over the close partners,
    the mean two hops away, the mean over those who share each kind of identifier, and the means
    over siblings. Each path of `known_threats` then has a weight and a rate.
    """

    features: int  # of the profile
    directions: int
    identifier_kinds: int = 0
    has_siblings: bool = False

    @property
    def first_sharing(self) -> int:
        """The relations are each direction, the close partners, and from here each identifier."""
        return self.directions + 1

    @property
    def direction_names(self) -> tuple[str, ...]:
        return ("any",) if self.directions == 1 else ("out", "in")

    @cached_property
    def profile(self) -> slice:
        return self._block(0)

    @cached_property
    def means(self) -> list[slice]:
        """The means over the network's relations."""
        of_partners = [1 + 3 * relation for relation in range(self.first_sharing)]
        of_sharers = [3 + 3 * self.directions + kind for kind in range(self.identifier_kinds)]
        return [self._block(index) for index in of_partners + of_sharers]

    @cached_property
    def two_hops(self) -> slice:
        return self._block(2 + 3 * self.directions)

    @cached_property
    def siblings(self) -> list[slice]:
        """The means over those who send to the same partners, and who receive from the same."""
        first = 3 + 3 * self.directions + self.identifier_kinds
        return [self._block(first + direction) for direction in range(2 * self.has_siblings)]

    @cached_property
    def first_label(self) -> int:
        """The first column that depends on labels."""
        return (
            int(self.two_hops.stop) + (self.identifier_kinds + len(self.siblings)) * self.features
        )

    @cached_property
    def threat_weights(self) -> slice:
        return slice(self.first_label, None, 2)

    @cached_property
    def threat_rates(self) -> slice:
        return slice(self.first_label + 1, None, 2)

    @cached_property
    def one_hop_paths(self) -> Array:
        """For each relation, the place of its partners among the paths of `known_threats`."""
        of_partners = np.arange(self.first_sharing) * (1 + self.directions)
        return np.append(of_partners, of_partners[-1] + 1 + np.arange(self.identifier_kinds))

    @cached_property
    def threats_among(self) -> Array:
        """For each relation, the column that weighs its known threats. Their rate follows it."""
        return np.asarray(self.first_label + 2 * self.one_hop_paths)

    def plain_columns(self, width: int) -> Array:
        """Return the columns of a table of this width, less the extremes and the siblings."""
        blocks = (self.profile, *self.means, self.two_hops, slice(self.first_label, width))
        return np.concatenate([np.arange(block.start, block.stop) for block in blocks])

    def _block(self, index: int) -> slice:
        return slice(index * self.features, (index + 1) * self.features)
