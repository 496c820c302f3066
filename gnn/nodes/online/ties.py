"""Common partners, kept up to date for the entities that have few enough partners."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from gnn.support.arrays import Array
from gnn.support.compiling import compiled

_WIDTH = 64  # with more partners than this, one more changes little


class Circles(NamedTuple):
    """Some entities, then their partners one entity after another."""

    entities: Array
    degree: Array
    partners: Array
    shared: Array


class LiveTies:
    """Lists each small entity's partners, with how many partners it shares with each."""

    def __init__(self, partners: sparse.csr_array, shared: Array, spare: int) -> None:
        degree, size = np.diff(partners.indptr), partners.shape[0] + spare
        self._known = partners.indptr.astype(np.int64), partners.indices.astype(np.int32)
        self._degree = np.r_[degree, np.zeros(spare)].astype(np.int64)
        self._partners = np.zeros((size, _WIDTH), np.int32)
        self._shared = np.zeros((size, _WIDTH), np.uint8)
        self._changed = np.zeros(size, bool)
        listed = (np.arange(_WIDTH) < degree[:, None]) & (degree[:, None] <= _WIDTH)
        entries = (degree <= _WIDTH).repeat(degree)
        self._partners[: len(degree)][listed] = partners.indices[entries]
        self._shared[: len(degree)][listed] = shared[entries]

    def link(self, source: Array, target: Array) -> None:
        state = self._degree, self._partners, self._shared, self._changed
        _link(source, target, *self._known, *state)

    def changed(self, entities: Array) -> Circles | None:
        """Return those whose circle has changed since they were last returned."""
        if not len(rows := entities[self._changed[entities]]):
            return None
        self._changed[rows] = False
        listed = np.arange(_WIDTH) < self._degree[rows, None]
        return Circles(
            rows, self._degree[rows], self._partners[rows][listed], self._shared[rows][listed]
        )


@compiled
def _place(partners: Array, degree: Array, entity: Any, partner: Any) -> int:
    """Return where the partner is in the entity's list, or -1."""
    if degree[entity] <= _WIDTH:
        for place in range(degree[entity]):
            if partners[entity, place] == partner:
                return place
    return -1


@compiled
def _is_listed(ascending: Array, start: int, stop: int, wanted: Any) -> bool:
    place = start + np.searchsorted(ascending[start:stop], wanted)
    return bool(place < stop and ascending[place] == wanted)


@compiled
def _link(
    sources: Array,
    targets: Array,
    starts: Array,
    known: Array,
    degree: Array,
    partners: Array,
    shared: Array,
    changed: Array,
) -> None:
    """List each new pair, and count the triangles that it closes.

    Whether two hubs are partners is as it was when the graph was read.
    """
    for event in range(len(sources)):
        fewer, more = np.int64(sources[event]), np.int64(targets[event])
        if degree[fewer] > degree[more]:
            fewer, more = more, fewer
        if fewer == more or degree[fewer] > _WIDTH or _place(partners, degree, fewer, more) >= 0:
            continue
        common = 0
        for place in range(degree[fewer]):
            third = np.int64(partners[fewer, place])  # closes a triangle if it knows `more` too
            in_mores_list, in_thirds_list = (
                _place(partners, degree, more, third),
                _place(partners, degree, third, more),
            )
            closes = in_mores_list >= 0 or in_thirds_list >= 0
            if min(degree[more], degree[third]) > _WIDTH and more + 1 < len(starts):
                closes = _is_listed(known, starts[more], starts[more + 1], third)
            if closes:
                common += 1
                shared[fewer, place] += 1
                if in_mores_list >= 0:
                    shared[more, in_mores_list] += 1
                if in_thirds_list >= 0:
                    shared[third, in_thirds_list] += 1
                    shared[int(third), _place(partners, degree, third, fewer)] += 1
                    changed[third] = True
        for entity, partner in ((fewer, more), (more, fewer)):
            changed[entity] = degree[entity] < _WIDTH
            if changed[entity]:
                partners[entity, degree[entity]], shared[entity, degree[entity]] = partner, common
            degree[entity] += 1
