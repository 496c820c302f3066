"""What the network and the trees see of each entity."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from gnn.evaluation.splits import folds
from gnn.features.encoding import NormalScores, fit_quantiles
from gnn.graph import UNKNOWN, Graph
from gnn.layers.sage import HIDDEN_CHANNELS, GraphSAGE
from gnn.nodes.features.aggregates import Cells, NeighbourGroups, aggregate
from gnn.nodes.features.feature import Feature
from gnn.nodes.features.known_threats import known_threats
from gnn.nodes.features.layout import Layout
from gnn.nodes.features.profile import ProfileColumns, Profiles
from gnn.nodes.features.sharing import Uses, sharers
from gnn.nodes.network.neighbourhoods import Neighbourhoods
from gnn.support.arrays import Array

_ROWS_PER_PASS = 20_000


class ProfileEncoding(ProfileColumns):
    """What is fitted on the training graph, and stored with the model."""

    features: list[Feature]
    directions: int
    quantiles: Array
    identifier_kinds: list[str] = []  # each is a relation of the network
    has_siblings: bool = False  # which takes directions, and a model of format 4

    @cached_property
    def layout(self) -> Layout:
        kinds = len(self.identifier_kinds)
        return Layout(len(self.features), self.directions, kinds, self.has_siblings)

    @cached_property
    def column(self) -> dict[str, int]:
        """Each feature's place, by its name."""
        return {feature.name: index for index, feature in enumerate(self.features)}

    @cached_property
    def normal_scores(self) -> NormalScores:
        return NormalScores(self.quantiles)

    def normalised_profile(self, table: Array) -> Array:
        return self.normal_scores(table[:, self.layout.profile])


@dataclass(frozen=True)
class EntityInputs:
    """All that is known of a graph's entities without any label."""

    graph: Graph
    encoding: ProfileEncoding
    profile: Array  # [entities, features]
    close: sparse.csr_array  # see `Ties`
    uses: Uses
    first_time: Array
    device: torch.device

    @staticmethod
    def fit(
        graph: Graph, device: torch.device, event_columns: list[str] | None = None
    ) -> EntityInputs:
        """Fit an encoding to the graph, and apply it."""
        columns = ProfileColumns.fit(graph, event_columns)
        profiles = Profiles.of(graph, columns)
        features = list(profiles.values)
        table = profiles.table(features)
        # Transaction nodes that became events are still in the arrays, but count for nothing.
        is_present = graph.entities.is_scored | graph.is_end_of(slice(None))
        encoding = ProfileEncoding(
            **dict(columns),
            features=features,
            directions=len(graph.neighbours),
            quantiles=fit_quantiles(table[is_present]),
            identifier_kinds=list(profiles.uses),
            has_siblings=not graph.undirected,
        )
        close, first_time = profiles.ties.close, profiles.statistics.first_time
        return EntityInputs(graph, encoding, table, close, profiles.uses, first_time, device)

    @staticmethod
    def of(
        graph: Graph,
        encoding: ProfileEncoding,
        device: torch.device,
        profiles: Profiles | None = None,
    ) -> EntityInputs:
        """Apply an encoding to the graph, whose `profiles` may be at hand."""
        profiles = profiles or Profiles.of(graph, encoding)
        table = profiles.table(encoding.features)
        close, first_time = profiles.ties.close, profiles.statistics.first_time[: len(table)]
        return EntityInputs(graph, encoding, table, close, profiles.uses, first_time, device)

    @cached_property
    def ties(self) -> list[sparse.csr_array]:
        """The relations after the directions: close partners, then each kind's sharers."""
        unused = sparse.csr_array((len(self.profile), 0), dtype=np.float32)
        kinds = self.encoding.identifier_kinds
        return [self.close, *(sharers(self.uses.get(kind, unused)) for kind in kinds)]

    @cached_property
    def sharing_groups(self) -> Array:
        """A number for each entity, the same for those whom shared identifiers link."""
        nobody = sparse.csr_array(self.close.shape)
        return np.asarray(connected_components(sum(self.ties[1:], nobody), directed=False)[1])

    @cached_property
    def normalised(self) -> Array:
        return self.encoding.normal_scores(self.profile)

    @cached_property
    def now(self) -> float:
        times = (times for times in (self.graph.events.time, self.first_time) if times is not None)
        return float(max(np.fmax.reduce(values, initial=-np.inf) for values in times))

    @cached_property
    def neighbourhoods(self) -> Neighbourhoods:
        relations = [*self.graph.neighbours.values(), *self.ties]
        return Neighbourhoods(self.normalised, relations, self.device, self.profile)

    @cached_property
    def means(self) -> dict[str, Array]:
        """The mean of each entity's partners, in any direction and, for siblings, in each."""
        links = {"any": self.graph.partners}
        links |= self.graph.neighbours if self.encoding.has_siblings else {}
        means, everyone = {}, np.arange(len(self.profile))
        for direction, matrix in links.items():
            means[direction] = np.zeros_like(self.normalised)
            partners = NeighbourGroups.rows_of(matrix, everyone)
            aggregate(partners, self.normalised, Cells(means[direction], everyone, 0))
        return means

    def with_labels(self, visible: Array | None) -> Featuriser:
        """Add the labels that neighbours may see, or none."""
        label = np.full(len(self.profile), UNKNOWN) if visible is None else visible
        return Featuriser(self, known_threats(self.graph, self.ties, label))


class EntityFeatures(NamedTuple):
    """All that the model needs in order to score some entities."""

    table: Array  # as `Layout` says
    neighbour_hidden: Array  # for each relation, the mean of the partners' first layer
    member: Array  # which of the model's members scores it
    age: Array
    deep_gain: Array  # how far the deep network's logit lay above the boosted trees'

    def take(self, rows: Array | slice) -> EntityFeatures:
        return EntityFeatures(*(part[rows] for part in self))


@dataclass(frozen=True)
class Featuriser:
    """Makes the features of any entities on demand, as those of all would not fit in memory."""

    inputs: EntityInputs
    threats_nearby: Array  # from `known_threats`
    deep_logits: Array | None = None  # of every entity, where the model has a deep network

    def table(self, rows: Array) -> Array:
        """Return the trees' inputs."""
        inputs, layout = self.inputs, self.inputs.encoding.layout
        label_columns = 2 * self.threats_nearby.shape[1]
        table = np.zeros((len(rows), layout.first_label + label_columns), np.float32)
        table[:, layout.profile] = inputs.profile[rows]
        table[:, layout.first_label :] = self.threats_nearby[rows].reshape(len(rows), label_columns)

        def fill(block: slice, matrix: sparse.csr_array, values: Array, extremes: bool) -> None:
            cells = Cells(table, np.arange(len(rows)), block.start)
            aggregate(NeighbourGroups.rows_of(matrix, rows), values, cells, extremes=extremes)

        for direction, matrix in enumerate(inputs.graph.neighbours.values()):
            fill(layout.means[direction], matrix, inputs.normalised, extremes=True)
        for block, matrix in zip(layout.means[layout.directions :], inputs.ties, strict=True):
            fill(block, matrix, inputs.normalised, extremes=False)
        fill(layout.two_hops, inputs.graph.partners, inputs.means["any"], extremes=False)
        ways = layout.direction_names
        for block, way, back in zip(layout.siblings, ways, reversed(ways), strict=False):
            fill(block, inputs.graph.neighbours[way], inputs.means[back], extremes=False)
        return table

    def batches(
        self, networks: list[GraphSAGE], rows: Array
    ) -> Iterator[tuple[Array, EntityFeatures]]:
        """Yield places among `rows` with their features. `networks` are the model's members'."""
        inputs, neighbourhoods = self.inputs, self.inputs.neighbourhoods
        member = folds(inputs.graph.entities.keys[rows], len(networks))
        for index, network in enumerate(networks):
            of_member = np.flatnonzero(member == index)
            hidden = neighbourhoods.first_layer(network, rows[of_member])
            for start in range(0, len(of_member), _ROWS_PER_PASS):
                places = of_member[start : start + _ROWS_PER_PASS]
                batch = rows[places]
                means = neighbourhoods.pooled(hidden, batch)[:, HIDDEN_CHANNELS:].cpu().numpy()
                age = inputs.now - inputs.first_time[batch]
                table, no_gain = self.table(batch), np.zeros(len(batch))
                yield places, EntityFeatures(table, means, member[places], age, no_gain)

    def features(self, networks: list[GraphSAGE], rows: Array) -> EntityFeatures:
        """Like `batches`, in one piece and in the order of `rows`."""
        places, batches = zip(*self.batches(networks, rows), strict=True)
        joined = EntityFeatures(*map(np.concatenate, zip(*batches, strict=True)))
        return joined.take(np.concatenate(places).argsort())
