"""A trained model of entities. Publishing, the service and explanations all score through it."""

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor

from cypher.errors import UnsupportedTaskError
from gnn.graph import BENIGN, UNKNOWN, Entities, Graph
from gnn.layers.sage import GraphSAGE
from gnn.learning.blend import Blend, Logits
from gnn.learning.threat_types import ThreatTypes
from gnn.learning.trees import Trees
from gnn.nodes.cold_start import ColdStart
from gnn.nodes.coverage import Coverage
from gnn.nodes.features.event_statistics import PARTNERS
from gnn.nodes.features.layout import Layout
from gnn.nodes.features.profile import Profiles
from gnn.nodes.inputs import EntityFeatures, EntityInputs, Featuriser, ProfileEncoding
from gnn.nodes.labels import is_positive_unlabelled, unlabelled_as_benign
from gnn.nodes.queue import ELIGIBLE, ONLY_RECEIVES, UNCOVERED
from gnn.nodes.receivers import RECEIVED_EVENTS, Receivers
from gnn.support.arrays import Array
from gnn.support.records import Record, optional


class Member(Record):
    """A network and trees that learned from the same examples."""

    network: GraphSAGE
    trees: Trees
    isolated_trees: Trees | None = optional()  # for entities with no label in reach

    def tree_logits(self, table: Array, layout: Layout) -> Array:
        if self.isolated_trees is None:
            return self.trees.logits(table)
        is_isolated = np.isnan(table[:, layout.threat_rates]).all(1)
        logits = np.empty(len(table))
        logits[is_isolated] = self.isolated_trees.logits(table[is_isolated])
        logits[~is_isolated] = self.trees.logits(table[~is_isolated])
        return logits


class KindModel(Record):
    """Scores one kind of entity or, where `kind` is None, all that are scored."""

    kind: str | None = None
    encoding: ProfileEncoding
    centralities: list[str]  # the GDS features that it reads
    sees_labels: bool = True  # of the neighbours
    members: list[Member]
    blend: Blend
    cold_start: ColdStart
    receivers: Receivers | None = None
    coverage: Coverage | None = None
    types: ThreatTypes = ThreatTypes()
    typical: Array = np.zeros(0)  # the median row of the benign entities, for explanations
    labelled: Array | None = None  # checksums of the entities whose labels it learned from
    # Only in format 1, which scaled down the scores that it could only guess.
    target_discount: float | None = optional()

    @property
    def networks(self) -> list[GraphSAGE]:
        return [member.network for member in self.members]

    def featuriser(
        self, graph: Graph, device: torch.device, profiles: Profiles | None = None
    ) -> Featuriser:
        """Get ready to score the `graph_for_kind` on this device."""
        if not set(self.centralities) <= set(graph.entities.centralities):
            raise UnsupportedTaskError(
                "This model reads GDS features, and the entities have none. Run `graphwarden "
                "features` or, on a server without GDS, train again."
            )
        for network in self.networks:
            network.to(device).requires_grad_(False)
        inputs = EntityInputs.of(graph, self.encoding, device, profiles)
        return inputs.with_labels(self.visible_labels(graph.entities))

    def visible_labels(self, entities: Entities) -> Array:
        """Return the labels as an entity's neighbours see them."""
        if not self.sees_labels:
            return np.full(len(entities), UNKNOWN)
        if len(self.members) > 1 or is_positive_unlabelled(entities):
            return unlabelled_as_benign(entities)
        return entities.label

    @property
    def newcomers_label(self) -> int:
        """How the neighbours of a new entity see it."""
        return BENIGN if len(self.members) > 1 and self.sees_labels else UNKNOWN

    def probability(self, features: EntityFeatures) -> Array:
        """Return the threat scores."""
        table = features.table
        logits = self.blend.logits(self.logits(features, self.blend.network_share))
        if self.cold_start.groups and (is_cold := self.is_cold(features)).any():
            profile = self.encoding.normalised_profile(table[is_cold])
            logits[is_cold] = self.cold_start.logits(profile)
        if self.receivers and self.receivers.gives_score:
            is_silent = self._has_sent_nothing(table)
            logits[is_silent] = self.receivers.logits(table[is_silent])
        if self.target_discount is None:
            return np.asarray(expit(logits))
        discount = np.where(self._has_sent_nothing(table), self.target_discount, 1.0)
        discount *= self.coverage.odds(table) if self.coverage else 1
        return np.asarray(expit(logits) * discount)

    def exclusions(self, table: Array) -> Array:
        """Return why each entity is kept out of the queue whatever its score, if it is."""
        found = np.full(len(table), ELIGIBLE)
        if self.target_discount is not None:
            return found
        if self.coverage:
            found[~self.coverage.covers(table)] = UNCOVERED
        if self.receivers:
            is_silent = self._has_sent_nothing(table)
            has_received = table[is_silent, self.encoding.column[RECEIVED_EVENTS]] > 0
            is_suspect = has_received & self.receivers.resemble_threats(table[is_silent])
            found[is_silent] = np.where(is_suspect, ELIGIBLE, ONLY_RECEIVES)
        return found

    @torch.inference_mode()
    def logits(self, features: EntityFeatures, network_share: float = 0.5) -> Logits:
        """Return both parts' logits. A part that has no share is left at 0."""
        logits = Logits(*np.zeros((2, len(features.table))))
        for index, member in enumerate(self.members):
            rows = slice(None) if len(self.members) == 1 else features.member == index
            table = features.table[rows]
            if network_share > 0:
                hidden = self.first_layer(member.network, table)
                means = torch.as_tensor(features.neighbour_hidden[rows], device=hidden.device)
                output, _ = member.network.second_layer(torch.cat([hidden, means], 1))
                logits.network[rows] = output.cpu().numpy()
            if network_share < 1:
                logits.trees[rows] = member.tree_logits(table, self.encoding.layout)
        return logits

    @torch.inference_mode()
    def first_layer(self, network: GraphSAGE, table: Array) -> Tensor:
        """Apply the first layer to rows of the trees' table, which holds the means it needs."""
        means = (table[:, block] for block in self.encoding.layout.means)
        inputs = np.concatenate([self.encoding.normalised_profile(table), *means], axis=1)
        # Not `network.device`, whose search would slow the service by a tenth.
        return network.first_layer(torch.as_tensor(inputs, device=network.first.weight.device))

    def partners(self, table: Array) -> Array:
        return table[:, self.encoding.column[PARTNERS.name]]

    def is_cold(self, features: EntityFeatures) -> Array:
        return self.cold_start.takes(self.partners(features.table), features.age)

    def _has_sent_nothing(self, table: Array) -> Array:
        direction = self.encoding.layout.direction_names[0]
        return np.asarray(table[:, self.encoding.column[f"{direction}: events"]] == 0)


class NodeModel(Record):
    kinds: list[KindModel]
