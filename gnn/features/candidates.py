"""Retrieval: each source's plausible new targets, and the weighted walks that lead to them.

No step looks at all pairs. A source's candidates come from its partners, the ends of its
two- and three-step walks, and the currently popular targets.
"""

from dataclasses import dataclass

import numpy as np

from gnn.compiling import compiled
from gnn.features.snapshot import (
    ANY,
    LATELY,
    RECEIVED,
    RECEIVED_LATELY,
    RECEIVED_RECENT,
    RECENT,
    SENT,
    Snapshot,
)
from gnn.graph import Array

CANDIDATES = 192
_BEAM = 48  # two-step ends from which a third step is taken

# For each kind of walk, the weight that it takes at its first, second and third step.
_WALKS = np.array(
    [
        (ANY, ANY, ANY),
        (LATELY, LATELY, LATELY),
        (RECENT, RECENT, RECENT),
        (SENT, RECEIVED, SENT),  # targets of those who share my targets
        (SENT, SENT, SENT),
        (RECEIVED, SENT, RECEIVED),
        (RECEIVED_LATELY, LATELY, LATELY),
        (RECEIVED_RECENT, LATELY, RECENT),
    ]
)
_KINDS = len(_WALKS)
PAIR_FEATURES = 3 * _KINDS


@dataclass(frozen=True)
class Candidates:
    targets: Array  # [sources, CANDIDATES], -1 in unused places
    x: Array  # [sources, CANDIDATES, PAIR_FEATURES]


def retrieve(snapshot: Snapshot, sources: Array) -> Candidates:
    ranked = np.argsort(-snapshot.popularity, kind="stable")
    targets = np.full((len(sources), CANDIDATES), -1, np.int64)
    x = np.zeros((*targets.shape, PAIR_FEATURES), np.float32)
    _retrieve(
        sources.astype(np.int64),
        (snapshot.starts, snapshot.partners, snapshot.weights, snapshot.damping),
        snapshot.linked.indptr.astype(np.int64),
        snapshot.linked.indices.astype(np.int64),
        snapshot.is_target,
        snapshot.popularity,
        ranked[snapshot.is_target[ranked]],
        np.zeros((len(ranked), PAIR_FEATURES), np.float32),
        np.zeros((4, len(ranked)), np.int64),
        np.zeros(len(ranked), np.float32),
        targets,
        x,
    )
    codes = snapshot.kinds.codes
    targets[~snapshot.kinds.linkable[codes[sources, None], codes[targets]]] = -1
    x *= 30
    return Candidates(targets, np.log1p(x, out=x))


@compiled
def _retrieve(
    sources: Array,
    graph: tuple[Array, Array, Array, Array],
    linked_starts: Array,
    linked: Array,
    is_target: Array,
    popularity: Array,
    popular: Array,
    walks: Array,
    scratch: Array,
    promise: Array,
    targets: Array,
    x: Array,
) -> None:
    """`walks`, `scratch` and `promise` are working space, with a place for each entity."""
    starts, partners, weights, damping = graph
    reached, reached_by, barred_for, best = scratch[0], scratch[1], scratch[2], scratch[3]
    for row in range(len(sources)):
        source, mark, count = sources[row], row + 1, 0
        barred_for[source] = mark
        for entry in range(linked_starts[source], linked_starts[source + 1]):
            barred_for[linked[entry]] = mark

        best[0], frontier = source, 1
        for step in range(3):
            for place in range(frontier):
                via = best[place]
                for entry in range(starts[via], starts[via + 1]):
                    end = partners[entry]
                    if end == source:
                        continue
                    if reached_by[end] != mark:
                        reached_by[end], reached[count], count = mark, end, count + 1
                    for kind in range(_KINDS):
                        so_far = np.float32(1)
                        if step:
                            so_far = walks[via, (step - 1) * _KINDS + kind] * damping[via]
                        walks[end, step * _KINDS + kind] += (
                            so_far * weights[entry, _WALKS[kind, step]]
                        )
            if step < 2:
                for place in range(count):
                    end = reached[place]
                    own = walks[end, step * _KINDS + 1] + 0.02 * walks[end, step * _KINDS]
                    promise[place] = own * damping[end]
                frontier = _top(reached, promise, count, _BEAM if step else count, best)

        added = 0
        for end in popular:
            if added == CANDIDATES:
                break
            if barred_for[end] != mark:
                added += 1
                if reached_by[end] != mark:
                    reached_by[end], reached[count], count = mark, end, count + 1

        # Each kind of evidence counts relative to its strongest instance.
        two, three = 1e-9, 1e-9
        for place in range(count):
            end = reached[place]
            if is_target[end] and barred_for[end] != mark:
                two = max(two, walks[end, _KINDS + 1])
                three = max(three, walks[end, 2 * _KINDS + 1])
        for place in range(count):
            end = reached[place]
            promise[place] = 0
            if is_target[end] and barred_for[end] != mark:
                promise[place] = (
                    1e-9
                    + 2 * walks[end, 0]
                    + walks[end, _KINDS + 1] / two
                    + walks[end, 2 * _KINDS + 1] / three
                    + popularity[end]
                )
        for place in range(_top(reached, promise, count, CANDIDATES, best)):
            targets[row, place] = best[place]
            for feature in range(PAIR_FEATURES):
                x[row, place, feature] = walks[best[place], feature]
        for place in range(count):
            for feature in range(PAIR_FEATURES):
                walks[reached[place], feature] = 0


@compiled
def _top(items: Array, values: Array, count: int, wanted: int, best: Array) -> int:
    """Put in `best` up to `wanted` of the first `count` items, those of greatest positive value."""
    size = 0  # `best` is a heap of places, with the least value at its root
    for place in range(count):
        value = values[place]
        if value <= 0 or (size == wanted and value <= values[best[0]]):
            continue
        if size < wanted:
            hole, size = size, size + 1
            while hole and values[best[(hole - 1) // 2]] > value:
                best[hole], hole = best[(hole - 1) // 2], (hole - 1) // 2
        else:
            hole = 0
            while 2 * hole + 1 < size:
                child = 2 * hole + 1
                if child + 1 < size and values[best[child + 1]] < values[best[child]]:
                    child += 1
                if values[best[child]] >= value:
                    break
                best[hole], hole = best[child], child
        best[hole] = place
    for place in range(size):
        best[place] = items[best[place]]
    return size
