"""A trained model of entities. Publishing, the service and explanations all score through it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.special import expit

from cypher.errors import UnsupportedTaskError
from gnn import kinds, splits, training
from gnn.cold_start import ColdStart
from gnn.contraction import contracted
from gnn.coverage import Coverage
from gnn.ensemble import Blend
from gnn.features.encoding import NormalScores
from gnn.features.entity_inputs import EntityInputs, Layout
from gnn.features.event_statistics import PARTNERS
from gnn.features.feature import Feature
from gnn.graph import BENIGN, UNKNOWN, Array, Graph
from gnn.layers.sage import HIDDEN_CHANNELS, GraphSAGE
from gnn.model import Model
from gnn.node_trees import NodeTrees
from gnn.queue import ELIGIBLE, ONLY_RECEIVES, UNCOVERED
from gnn.receivers import RECEIVED, Receivers
from gnn.teaching import needs_stand_ins, with_stand_ins
from gnn.threat_types import ThreatTypes
from gnn.trees import Trees

BLEND, REGRESSION = "GraphSAGE and trees", "logistic regression"
_ROWS_PER_PASS = 20_000


class Member(NamedTuple):
    network: GraphSAGE
    trees: NodeTrees


class Sights(NamedTuple):
    """All that the model needs to know of each of some entities."""

    x: Array  # as `Layout` says
    around: Array  # for each relation, the mean of the partners' first layer
    member: Array  # which of the model's members scores it
    age: Array

    def of(self, rows: Array | slice) -> Sights:
        return Sights(self.x[rows], self.around[rows], self.member[rows], self.age[rows])


@dataclass(frozen=True)
class View:
    """The graph, and the labels that may be seen in it."""

    inputs: EntityInputs
    nearby: Array

    def for_trees(self, rows: Array) -> Array:
        return self.inputs.for_trees(rows, self.nearby[rows])

    def sights(self, members: list[Member], rows: Array) -> Iterator[tuple[Array, Sights]]:
        """Yield places among `rows` with their sights, in bounded pieces."""
        inputs, graph = self.inputs, self.inputs.neighbourhoods
        fold = splits.folds(inputs.graph.entities.keys[rows], len(members))
        for index, member in enumerate(members):
            own = np.flatnonzero(fold == index)
            hidden = graph.first_layer(member.network, rows[own])
            for start in range(0, len(own), _ROWS_PER_PASS):
                part = rows[places := own[start : start + _ROWS_PER_PASS]]
                around = graph.pooled(hidden, part)[:, HIDDEN_CHANNELS:].cpu().numpy()
                age = inputs.now - inputs.first_time[part]
                yield places, Sights(self.for_trees(part), around, fold[places], age)

    def all_sights(self, members: list[Member], rows: Array) -> Sights:
        places, pieces = zip(*self.sights(members, rows), strict=True)
        whole = Sights(*map(np.concatenate, zip(*pieces, strict=True)))
        return whole.of(np.concatenate(places).argsort())


@dataclass(frozen=True)
class NodeModel:
    features: list[Feature]
    layout: Layout
    normal_scores: NormalScores
    members: list[Member]
    blend: Blend
    cold_start: ColdStart
    receivers: Receivers | None = None
    coverage: Coverage | None = None
    stored: Model | None = None

    @staticmethod
    def load_all(model: Model, undirected: bool, device: torch.device) -> list[NodeModel]:
        return [NodeModel.load(own, undirected, device) for own in kinds.models_in(model)]

    @staticmethod
    def load(model: Model, undirected: bool, device: torch.device) -> NodeModel:
        settings: dict[str, Any] = model.settings
        features = [Feature(*own) for own in settings["features"]]
        layout, members = Layout(len(features), 1 if undirected else 2), []
        for index, texts in enumerate(settings["trees"]):
            network = GraphSAGE(len(features), len(layout.means)).to(device).requires_grad_(False)
            training.restore(network, model.arrays, f"network {index}")
            members.append(Member(network, NodeTrees.from_settings(texts, layout.labels)))
        return NodeModel(
            features,
            layout,
            NormalScores(model.arrays["quantiles"]),
            members,
            Blend(**settings["blend"]),
            ColdStart(**settings["coldStart"]),
            Receivers.from_settings(settings["receivers"]) if settings.get("receivers") else None,
            settings["coverage"]
            and Coverage(Trees(settings["coverage"][0]), settings["coverage"][1]),
            model,
        )

    @property
    def kind(self) -> str | None:
        """The only kind of entity that this model scores, where there is a model for each."""
        kind: str | None = self._setting("kind", None)
        return kind

    @cached_property
    def types(self) -> ThreatTypes:
        assert self.stored
        return ThreatTypes.from_settings(self.stored.settings["types"])

    @cached_property
    def column(self) -> dict[str, int]:
        return {feature.name: index for index, feature in enumerate(self.features)}

    def view(self, graph: Graph, room: int = 0) -> View:
        """`graph` has been through `prepared`."""
        assert self.stored
        settings, entities = self.stored.settings, graph.entities
        if not set(settings["centralities"]) <= set(entities.centralities):
            raise UnsupportedTaskError(
                "This model reads GDS features, and the entities have none. Run `graphwarden "
                "features` or, on a server without GDS, train again."
            )
        device = self.members[0].network.tilt.device
        inputs = EntityInputs(graph, settings, self.stored.arrays, device, room)
        return View(inputs, inputs.threats_nearby(self.visible_labels(graph)))

    def visible_labels(self, graph: Graph) -> Array:
        """Return the labels as an entity's neighbours see them."""
        entities = graph.entities
        if not self._setting("seesLabels", True):
            return np.full(len(entities), UNKNOWN)
        has_stand_ins = len(self.members) > 1 or needs_stand_ins(entities)
        return with_stand_ins(entities) if has_stand_ins else entities.label

    @property
    def newcomers_label(self) -> int:
        """How the neighbours of a new entity see it."""
        return BENIGN if len(self.members) > 1 and self._setting("seesLabels", True) else UNKNOWN

    def own(self, x: Array) -> Array:
        return self.normal_scores(x[:, self.layout.own])

    @torch.inference_mode()
    def first_layer(self, member: int, x: Array) -> torch.Tensor:
        network = self.members[member].network
        inputs = np.concatenate([self.own(x), *(x[:, mean] for mean in self.layout.means)], axis=1)
        return network.begin(torch.as_tensor(inputs, device=network.tilt.device))

    @torch.inference_mode()
    def parts(self, sights: Sights, share: float = 0.5) -> tuple[Array, Array]:
        """Return the network's and the trees' logits. One that has no share is left at 0."""
        logits = np.zeros((2, len(sights.x)))
        for index, (network, trees) in enumerate(self.members):
            rows = slice(None) if len(self.members) == 1 else sights.member == index
            if share > 0:
                hidden = self.first_layer(index, sights.x[rows])
                around = torch.as_tensor(sights.around[rows], device=hidden.device)
                logits[0, rows] = network.finish(torch.cat([hidden, around], 1))[0].cpu().numpy()
            if share < 1:
                logits[1, rows] = trees.logits(sights.x[rows])
        return logits[0], logits[1]

    def partners(self, sights: Sights) -> Array:
        return sights.x[:, self.column[PARTNERS.name]]

    def is_cold(self, sights: Sights) -> Array:
        return self.cold_start.takes(self.partners(sights), sights.age)

    def probability(self, sights: Sights) -> Array:
        logits = self.blend.logits(*self.parts(sights, self.blend.network_share))
        if self.cold_start.groups and (cold := self.is_cold(sights)).any():
            logits[cold] = self.cold_start.logits(self.own(sights.x[cold]))
        if (receivers := self.receivers) and receivers.gives_score:
            silent = self._has_sent_nothing(sights)
            logits[silent] = receivers.logits(sights.x[silent])
        return np.asarray(expit(logits) * self._factor_of_format_1(sights))

    def exclusions(self, sights: Sights) -> Array:
        """Return why each entity is kept out of the queue whatever its score, if it is."""
        found = np.full(len(sights.x), ELIGIBLE)
        if self._is_format_1:
            return found
        if self.coverage:
            found[~self.coverage.covers(sights.x)] = UNCOVERED
        if self.receivers:
            silent = self._has_sent_nothing(sights)
            x = sights.x[silent]
            is_suspect = self.receivers.resemble_threats(x) & (x[:, self.column[RECEIVED]] > 0)
            found[silent] = np.where(is_suspect, ELIGIBLE, ONLY_RECEIVES)
        return found

    def _has_sent_nothing(self, sights: Sights) -> Array:
        return np.asarray(sights.x[:, self.column[f"{self.layout.names[0]}: events"]] == 0)

    @property
    def _is_format_1(self) -> bool:
        return self._setting("targetDiscount", None) is not None

    def _factor_of_format_1(self, sights: Sights) -> Array | float:
        """A stored model of format 1 can only guess about some entities, and scales them down."""
        if not self._is_format_1:
            return 1.0
        factor = np.where(self._has_sent_nothing(sights), self._setting("targetDiscount", 1), 1.0)
        return factor * self.coverage.odds(sights.x) if self.coverage else factor

    def _setting(self, name: str, default: Any) -> Any:
        return self.stored.settings.get(name, default) if self.stored else default


def prepared(graph: Graph, kind: str | None = None) -> Graph:
    """Return the graph as the model of `kind`, or of all scored kinds, reads it.

    Only those kinds keep their labels: another kind's may say the same thing.
    """
    if kind:
        graph = replace(graph, entities=replace(graph.entities, scored_kinds=(kind,)))
    graph = contracted(graph, keep_scored=True)
    label = np.where(graph.entities.is_scored, graph.entities.label, UNKNOWN)
    uncut = graph.uncut and prepared(graph.uncut, kind)
    return replace(graph, entities=replace(graph.entities, label=label), uncut=uncut)
