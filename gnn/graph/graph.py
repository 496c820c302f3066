"""Entities and events together: cuts in time, derived labels, and neighbours."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from gnn.graph.adjacency import adjacency
from gnn.graph.columns import Categorical
from gnn.graph.context import Context
from gnn.graph.stray_times import StrayTimes
from gnn.graph.tables import BENIGN, THREAT, UNKNOWN, Entities, Events
from gnn.support.arrays import Array


class Spare(NamedTuple):
    """Rows to set aside for what arrives after a graph was read."""

    entities: int
    events: int


NO_SPARE = Spare(0, 0)


class LabelTiming(NamedTuple):
    """What the user has said of the events' labels, in seconds or steps."""

    delay: float | None = None  # from an event to its label, where that has no time of its own
    benign_after: float | None = None  # the age at which an event without a label is benign


@dataclass(frozen=True)
class Graph:
    entities: Entities
    events: Events
    undirected: bool = False
    dated: bool = False  # times are epoch seconds, not steps
    roles: Mapping[str, Sequence[str]] = field(default_factory=dict)  # role: the events' columns
    strays: StrayTimes = field(default_factory=StrayTimes)  # whose times have been moved
    uncut: Graph | None = None  # which will be scored, if this is a span of it to learn from
    label_timing: LabelTiming = field(default_factory=LabelTiming)
    identifier_nodes: Mapping[str, str] = field(default_factory=dict)  # loaded: entityId to kind
    # The blamed entity and a partner, or else a signal, of each closed incident, with its end.
    closed_pairs: Mapping[tuple[str, str], float] = field(default_factory=dict)
    suspects: frozenset[str] = frozenset()  # the keys of our hosts in an open chain of incidents
    context: Context = field(default_factory=Context)

    @cached_property
    def all_keys(self) -> Array:
        """The keys of the entities, and then of the context's domains, users and machines."""
        return np.concatenate([self.entities.keys, self.context.keys])

    def with_entities(self, **changes: Any) -> Graph:
        return replace(self, entities=replace(self.entities, **changes))

    def with_events(self, **changes: Any) -> Graph:
        return replace(self, events=replace(self.events, **changes))

    def role_numbers(self, role: str) -> list[Array]:
        numbers = self.events.columns.numbers
        return [numbers[name] for name in self.roles.get(role, []) if name in numbers]

    def role_categories(self, role: str) -> list[Categorical]:
        categories = self.events.columns.categories
        return [categories[name] for name in self.roles.get(role, []) if name in categories]

    def amounts(self, events: Events) -> Array | None:
        """Return the money that each of these events moves, if a column has that role."""
        names = [name for name in self.roles.get("amount", []) if name in events.columns.numbers]
        return events.columns.first_number(names) if names else None

    def has_role(self, role: str) -> bool:
        return bool(self.role_numbers(role) or self.role_categories(role))

    def between(self, since: float, until: float) -> Graph:
        """Keep the events known in this span, and nothing that was derived from the others."""
        assert self.events.known is not None
        known, entities = self.events.known, self.entities
        if len(self.strays.stated) and (time := self.events.time) is not None:
            known = known + np.nan_to_num(self.strays.as_stated(time) - time)
        is_kept = ((since <= known) & (known <= until)) | np.isinf(known)
        events = replace(self.events[is_kept], score=None)
        if events.label is not None and events.label_time is not None:
            is_later = events.label_time > until
            events = replace(events, label=np.where(is_later, UNKNOWN, events.label))
        label, is_derived = entities.label, entities.label_from_events
        if entities.label_time is not None:
            label = np.where(entities.label_time > until, UNKNOWN, label)
        entities = replace(entities, label=label, centralities={}, score=None, is_flagged=None)
        cut = replace(self, entities=entities, events=events)
        if events.label is None or is_derived is None:
            return cut
        cleared = cut.with_entities(label=np.where(is_derived, UNKNOWN, label))
        return cleared.with_labels_from_events(is_derived)

    def with_labels_from_events(self, among: Array | None = None) -> Graph:
        """Give entities the worst label of the events that they start.

        By default these are the unlabelled ones, of the kinds without labels of their own: an
        honest payment does not clear a client who may be a mule.
        """
        entities = self.entities
        if self.events.label is None or self.undirected:
            return self
        if among is None:
            among = (entities.label == UNKNOWN) & ~entities.is_of(entities.labelled_kinds)
        derived = np.full_like(entities.label, UNKNOWN)
        np.maximum.at(derived, self.events.source, self._labels_for_sources())
        label = np.where(among, derived, entities.label)
        earlier = False if entities.label_from_events is None else entities.label_from_events
        entities = replace(entities, label=label, label_from_events=among | earlier)
        if entities.label_name and self.events.label_name:
            started = _commonest_threats(self.events, len(entities))
            entities = replace(entities, label_name=entities.label_name.where(~among, started))
        return replace(self, entities=entities)

    def _labels_for_sources(self) -> Array:
        """To clear one event says nothing of a source whose others are still undecided."""
        events = self.events
        assert events.label is not None
        if events.is_judged is None or not events.is_judged.any():
            return events.label
        is_undecided = events.label == UNKNOWN
        if events.known is not None:
            is_undecided &= np.isfinite(events.known)  # a standing fact awaits no verdict
        has_undecided = np.isin(events.source, events.source[is_undecided])
        return np.where(
            events.is_judged & (events.label == BENIGN) & has_undecided, UNKNOWN, events.label
        )

    def among(self, events: Events, kept: Array) -> tuple[Graph, Array]:
        """Return the graph of these events, their ends and the `kept`, and its entities' rows."""
        rows = np.unique(np.concatenate([events.source, events.target, kept]))
        whole = self.entities
        entities = Entities(
            whole.keys[rows],
            whole.label[rows],
            columns=whole.columns[rows],
            identifiers=whole.identifiers[rows],
            centralities={name: values[rows] for name, values in whole.centralities.items()},
        )
        source, target = rows.searchsorted([events.source, events.target]).astype(np.int32)
        events = replace(events, source=source, target=target)
        return replace(self, entities=entities, events=events), rows

    def is_end_of(self, events: Array | slice) -> Array:
        """Return whether each entity is the source or the target of any of these events."""
        is_end = np.zeros(len(self.entities), bool)
        is_end[self.events.source[events]] = is_end[self.events.target[events]] = True
        return is_end

    @cached_property
    def directions(self) -> dict[str, Events]:
        """The events as each end sees them: `source` is the entity, and `target` its partner."""
        events = self.events
        if not self.undirected:
            return {
                "out": events,
                "in": replace(events, source=events.target, target=events.source),
            }
        ends = np.stack([events.source, events.target], axis=1)
        twice = events[np.arange(len(events)).repeat(2)]
        return {"any": replace(twice, source=ends.ravel(), target=ends[:, ::-1].ravel())}

    @cached_property
    def neighbours(self) -> dict[str, sparse.csr_array]:
        """For each direction, a matrix with a 1 for each distinct partner of the row's entity."""
        return {
            name: adjacency(events.source, events.target, len(self.entities))
            for name, events in self.directions.items()
        }

    @cached_property
    def degree(self) -> Array:
        ends = np.concatenate([self.events.source, self.events.target])
        return np.bincount(ends, minlength=len(self.entities))

    @cached_property
    def partners(self) -> sparse.csr_array:
        """A 1 for each pair of different entities that any event joins, in both orders."""
        events = self.events
        differ = events.source != events.target
        matrix = adjacency(events.source[differ], events.target[differ], len(self.entities))
        matrix = (matrix + matrix.T).tocsr()
        matrix.data[:] = 1
        return matrix


def _commonest_threats(events: Events, size: int) -> Categorical:
    threats = events[np.flatnonzero(events.label == THREAT)]
    assert threats.label_name is not None
    names = ("", *threats.label_name.values)
    cells = threats.source, 1 + threats.label_name.codes
    counts = sparse.csr_array((np.ones(len(threats)), cells), (size, len(names)))
    return Categorical(counts.argmax(axis=1), names)
