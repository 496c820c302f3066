"""Time-weighted walks over each entity's latest partners, and the candidates that they retrieve.

No step looks at all pairs, and a hub costs no more than a busy leaf. Walks of three steps meet in
the middle: two from the source, and one from the target.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from gnn.graph import Events
from gnn.support.arrays import Array, log1p_in_place, ranks
from gnn.support.compiling import compiled, in_threads

CANDIDATES = 192
_PARTNERS = 96
_SOURCES_PER_THREAD = 100
_NO_CHOICE = tuple(np.zeros(0, kind) for kind in ("i4", "i4", "f4", "i8"))
_BEAM = 48  # two-step ends from which retrieval takes a third step

# How a step weighs a partner: if sent to, if received from, and how soon (as a share of the
# history's events) that weight halves.
_ANY, _SLOW, _RECENT, _JUST_NOW = (1, 1, 1e9), (1, 1, 0.08), (1, 1, 0.01), (1, 1, 0.001)
_SENT, _RECEIVED, _RECEIVED_RECENTLY = (1, 0, 0.2), (0, 1, 0.2), (0, 1, 0.005)
_STEPS = np.array(
    [
        (_ANY, _ANY, _ANY),
        (_SLOW, _SLOW, _SLOW),
        (_RECENT, _RECENT, _RECENT),
        (_JUST_NOW, _ANY, _SLOW),
        (_SLOW, _ANY, _JUST_NOW),
        (_SENT, _RECEIVED, _SENT),  # targets of those who share my targets
        (_SENT, _SENT, _SENT),
        (_RECEIVED_RECENTLY, _SLOW, _SLOW),
    ],
    np.float32,
).transpose(1, 2, 0)  # from [kinds of walk, steps, 3] as written, to [steps, 3, kinds]
_KINDS = _STEPS.shape[2]
WALK_FEATURES = 5 * _KINDS
THREE_STEP_WALKS = 2 * _KINDS  # the feature that counts them, in any direction and of any age


class Slots(NamedTuple):
    """Each entity's latest partners, the latest first, in slots that are set aside for them."""

    start: Array  # [entities]
    used: Array
    damping: Array  # a walk through a hub says little
    partner: Array  # [slots]
    contact: Array  # [slots, 3]: sent, received, and the event clock at the last contact


class Walks:
    """The state after the first `position` events. It only moves forward, so it cannot peek."""

    def __init__(self, events: Events, entities: int, history: float) -> None:
        assert events.known is not None
        self._events = np.stack([events.source, events.target, ranks(events.known)], 1, dtype="i4")
        self._steps = _STEPS.copy()
        self._steps[:, 2] = 1 / (_STEPS[:, 2] * history)
        sent, received = (
            np.bincount(e, minlength=entities) for e in (events.source, events.target)
        )
        capacity = (sent + received).clip(max=_PARTNERS)
        self._slots = Slots(
            capacity.cumsum() - capacity,
            np.zeros(entities, np.int64),
            np.ones(entities, np.float32),
            np.zeros(capacity.sum(), np.int32),
            np.zeros((capacity.sum(), 3), np.float32),
        )
        self._met = np.zeros(entities, np.int64)
        self._spare_scratch: list[tuple[Array, Array, Array]] = []
        self.position = 0

    def advance(self, position: int) -> None:
        _meet(self._events[self.position : position], self._slots, self._met)
        self.position = position

    def latest_partners(self, entities: slice) -> sparse.csr_array:
        """Return these rows of a matrix in which later contacts weigh more."""
        start, used, _, partner, contact = self._slots
        start, used = start[entities], used[entities]
        bounds = np.concatenate([[0], used.cumsum()])
        slots = np.arange(bounds[-1]) + (start - bounds[:-1]).repeat(used)
        weight = 1 / (1 + (self.position - contact[slots, 2]) * self._steps[0, 2, 1])
        return sparse.csr_array((weight, partner[slots], bounds), (len(used), len(self._met)))

    def to(self, sources: Array, targets: Array, positions: Array) -> Array:
        """Return [sources, targets, features], each row after its `positions` events."""
        assert not len(positions) or positions[0] >= self.position
        x = np.zeros((*targets.shape, WALK_FEATURES), np.float32)
        self.position = self._walk(sources, targets, positions, _NO_CHOICE, x)
        return x

    def retrieve(
        self, sources: Array, barred: sparse.csr_array, popularity: Array, popular: Array
    ) -> tuple[Array, Array]:
        """Return [sources, CANDIDATES] targets, with -1 in unused places, and their features.

        `popularity` is negative for an entity that cannot be a target. `popular` ranks the others.
        """
        targets = np.full((len(sources), CANDIDATES), -1)
        choice = (
            *(part.astype("i4", copy=False) for part in (barred.indptr, barred.indices)),
            popularity,
            popular,
        )
        x = np.zeros((*targets.shape, WALK_FEATURES), np.float32)
        now = np.full(len(sources), self.position)

        def walk(rows: slice) -> None:
            self._walk(sources[rows], targets[rows], now[rows], choice, x[rows])

        in_threads(walk, len(sources), _SOURCES_PER_THREAD)
        return targets, x

    def _walk(
        self, sources: Array, targets: Array, positions: Array, choice: tuple[Array, ...], x: Array
    ) -> int:
        """Fill `x`, and return the position reached."""
        try:
            scratch = self._spare_scratch.pop()
        except IndexError:
            size = len(self._met)
            reach, marks = np.zeros((size, 2, _KINDS), np.float32), np.zeros((3, size), np.int64)
            scratch = reach, marks, np.zeros((2, size), np.float32)
        position = _walk(
            (self._events, self._slots, self._met, self._steps, self.position),
            (sources.astype(np.int64), np.ascontiguousarray(targets, np.int64), positions),
            choice,
            scratch,
            x,
        )
        self._spare_scratch.append(scratch)
        log1p_in_place(x)
        return position


@compiled
def _meet(events: Array, slots: Slots, met: Array) -> None:
    """Move each event's ends to the front of each other's slots. `met` counts their partners."""
    start, used, damping, partner, contact = slots
    cells = contact.reshape(-1)
    for event in range(len(events)):
        for side in range(2 * (events[event, 0] != events[event, 1])):
            entity, other = events[event, side], events[event, 1 - side]
            first, stop = start[entity], start[entity] + used[entity]
            slot, sent, received = first, np.float32(0), np.float32(0)
            while slot < stop and partner[np.uint64(slot)] != other:
                slot += 1
            if slot < stop:
                sent, received = contact[slot, 0], contact[slot, 1]
            else:
                met[entity] += 1
                damping[entity], used[entity] = met[entity] ** -0.5, min(met[entity], _PARTNERS)
                slot = first + used[entity] - 1
            # With unsigned places, each of these loops compiles to one move of memory.
            for later in range(slot, first, -1):
                partner[np.uint64(later)] = partner[np.uint64(later - 1)]
            for later in range(3 * slot + 2, 3 * first + 2, -1):
                cells[np.uint64(later)] = cells[np.uint64(later - 3)]
            partner[first], contact[first, 2] = other, events[event, 2]
            # Each repeat counts for less.
            contact[first, 0] = sent + (1 - side) / (1 + sent) ** 3
            contact[first, 1] = received + side / (1 + received) ** 3


@compiled
def _walk(
    state: tuple[Array, Slots, Array, Array, int],
    queries: tuple[Array, Array, Array],
    choice: tuple[Array, ...],
    scratch: tuple[Array, Array, Array],
    x: Array,
) -> int:
    """Walk two steps from each source, and one back from each of its targets, into `x`.

    With a `choice`, the targets are retrieved first. `reach` holds the weight of each kind of walk
    that ends at an entity, after one step and after two.
    """
    (events, slots, met, steps, position), (sources, targets, positions) = state, queries
    (start, used, damping, partner, contact), (reach, marks, _) = slots, scratch
    reached, is_reached = marks[0], marks[1]
    kinds = steps.shape[2]  # a loop of constant length would be unrolled, and not vectorised
    sums = np.empty((3, kinds), np.float32)
    mass, third, weights = sums[0], sums[1], sums[2]
    for row in range(len(sources)):
        if positions[row] > position:
            _meet(events[position : positions[row]], slots, met)
            position = positions[row]
        # A plain 0 would have each callee compiled twice.
        source, count, frontier, mass[:] = sources[row], int(np.int64(0)), 1, 1e-6
        for step in range(2):
            for place in range(frontier):
                via = reached[place] if step else source
                for slot in range(start[via], start[via] + used[via]):
                    end, age = partner[slot], np.float32(position) - contact[slot, 2]
                    if end == source:
                        continue
                    if not is_reached[end]:
                        is_reached[end], reached[count], count = 1, end, count + 1
                    sent, received, damped = contact[slot, 0], contact[slot, 1], damping[via]
                    for kind in range(kinds):
                        weight = sent * steps[step, 0, kind] + received * steps[step, 1, kind]
                        weights[kind] = weight / (np.float32(1) + age * steps[step, 2, kind])
                    if step:
                        for kind in range(kinds):
                            reach[end, 1, kind] += weights[kind] * reach[via, 0, kind] * damped
                    else:
                        for kind in range(kinds):
                            reach[end, 0, kind] = weights[kind]
                            mass[kind] += weights[kind]
            frontier = count
        if len(choice[2]):
            count = _choose(source, count, position, slots, steps, choice, scratch, targets[row])
        for place in range(targets.shape[1]):
            end, third[:] = targets[row, place], 0
            if end < 0:
                continue
            for slot in range(start[end], start[end] + used[end]):
                via, age = partner[slot], np.float32(position) - contact[slot, 2]
                if is_reached[via]:
                    # Seen from the target, so the roles swap.
                    received, sent, damped = contact[slot, 0], contact[slot, 1], damping[via]
                    for kind in range(kinds):
                        weight = sent * steps[2, 0, kind] + received * steps[2, 1, kind]
                        weight /= np.float32(1) + age * steps[2, 2, kind]
                        third[kind] += weight * reach[via, 1, kind] * damped
            for kind in range(_KINDS):
                x[row, place, kind] = 30 * reach[end, 0, kind]
                x[row, place, _KINDS + kind] = 10 * reach[end, 1, kind]
                x[row, place, 2 * _KINDS + kind] = 3 * third[kind]
                x[row, place, 3 * _KINDS + kind] = 1000 * reach[end, 1, kind] / mass[kind]
                x[row, place, 4 * _KINDS + kind] = 1000 * third[kind] * damping[end] / mass[kind]
        for place in range(count):
            is_reached[reached[place]] = 0
            for kind in range(_KINDS):
                reach[reached[place], 0, kind] = reach[reached[place], 1, kind] = 0
    return position


@compiled
def _choose(
    source: int,
    count: int,
    position: int,
    slots: Slots,
    steps: Array,
    choice: tuple[Array, ...],
    scratch: tuple[Array, Array, Array],
    targets: Array,
) -> int:
    """Fill `targets` from the walks' ends and the popular. Return how many are now reached."""
    (start, used, damping, partner, contact), (reach, marks, values) = slots, scratch
    bounds, barred, popularity, popular = choice
    reached, is_reached, best, promise, third = marks[0], marks[1], marks[2], values[0], values[1]
    for place in range(count):
        end = reached[place]
        promise[place] = (reach[end, 1, 1] + reach[end, 1, 3]) * damping[end]
    for place in range(_top(reached, promise, count, int(np.int64(_BEAM)), best)):
        via = best[place]
        so_far = (reach[via, 1, 1] + reach[via, 1, 3]) * damping[via]
        for slot in range(start[via], start[via] + used[via]):
            end = partner[slot]
            if not is_reached[end]:
                is_reached[end], reached[count], count = 1, end, count + 1
            third[end] += so_far / (1 + (position - contact[slot, 2]) * steps[2, 2, 1])
    # 2 marks an entity that cannot be chosen.
    for entry in range(bounds[source], bounds[source + 1] + 1):
        end = np.int64(barred[entry]) if entry < bounds[source + 1] else source
        if not is_reached[end]:
            reached[count], count = end, count + 1
        is_reached[end] = 2
    added = 0
    for end in popular:
        if added == len(targets):
            break
        added += is_reached[end] != 2
        if not is_reached[end]:
            is_reached[end], reached[count], count = 1, end, count + 1
    # Each kind of evidence counts relative to its strongest instance.
    two, three = 1e-9, 1e-9
    for place in range(count):
        end = reached[place]
        if is_reached[end] == 1 and popularity[end] >= 0:
            two, three = max(two, reach[end, 1, 1]), max(three, third[end])
    for place in range(count):
        end, promise[place] = reached[place], 0
        if is_reached[end] == 1 and popularity[end] >= 0:
            walked = reach[end, 0, 0] + reach[end, 1, 1] / two + 2 * third[end] / three
            promise[place] = 1e-9 + walked + popularity[end]
        third[end] = 0
    for place in range(_top(reached, promise, count, len(targets), best)):
        targets[place] = best[place]
    return count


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
