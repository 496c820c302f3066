"""Running statistics of each entity's events. Training and the service add events alike."""

from collections.abc import Iterator

import numpy as np

from gnn.features.encoding import Vocabulary
from gnn.graph import KIND, TYPE, Events, Graph
from gnn.nodes.features.feature import LARGEST, Feature
from gnn.support.arrays import Array
from gnn.support.compiling import compiled

PARTNERS = Feature("partners", "partners", "partners", "count")
# Directions, as they read in "events sent" and "partners it sends to".
WORDING = {
    "out": (" sent", " it sends to"),
    "in": (" received", " it receives from"),
    "any": ("", ""),
}
_STATISTICS = ("total", "mean", "typical", "spread of", "least", "greatest")
_COUNT, _TOTAL, _ASINH, _SQUARES, _LEAST, _GREATEST = range(6)
_EVENTS, _PARTNERS, _TIMED, _LAST_TIME, _DISTINCT = range(5)
_ROWS_PER_PASS = 100_000


class EventStatistics:
    """Counts, gaps and moments for up to `size` entities. An event costs the same at a hub."""

    def __init__(self, graph: Graph, vocabulary: Vocabulary, size: int) -> None:
        columns = graph.events.columns
        self._directions = ("any",) if graph.undirected else ("out", "in")
        self._is_timed = graph.events.time is not None
        self._numbers = list(columns.numbers)
        self._common = {name: vocabulary.get(name, []) for name in columns.categories}
        common = [(name, value) for name, values in self._common.items() for value in values]
        self._codes = {key: code for code, key in enumerate(common)}  # rarer values join later
        shape = size, len(self._directions)
        self._tallies = np.zeros((*shape, _DISTINCT + len(self._common) + len(common)))
        self._moments = np.zeros((*shape, 1 + len(self._numbers), len(_STATISTICS)))
        self._partners = np.zeros((size, 2))  # in any direction, and in both
        self._seen, self._seen_count = np.zeros(64, np.int64), 0
        self.first_time = np.full(size, np.nan)
        self.features = list(self._features())

        events = graph.events
        order = (
            np.arange(len(events)) if events.time is None else events.time.argsort(kind="stable")
        )
        for start in range(0, len(order), _ROWS_PER_PASS):
            self.add(events[order[start : start + _ROWS_PER_PASS]])

    def add(self, events: Events) -> Array:
        """Count the events. Return [events, 2]: at each end, the number of a new partner, or 0.

        An event that is older than its entity's latest counts as simultaneous with that one.
        """
        numbers = np.empty((len(events), 1 + len(self._numbers)))
        numbers[:, 0] = np.nan if events.time is None else events.time
        for place, name in enumerate(self._numbers, 1):
            numbers[:, place] = events.columns.numbers[name]
        codes, known = np.empty((len(events), len(self._common)), np.int64), self._codes
        for place, name in enumerate(self._common):
            column = events.columns.categories[name].compacted()
            code_of = [known.setdefault((name, value), len(known)) for value in column.values]
            codes[:, place] = np.array(code_of)[column.codes]

        needed = self._seen_count + len(events) + 2 * codes.size
        if 4 * needed > 3 * len(self._seen):
            self._seen = _rehashed(self._seen, np.zeros(1 << (2 * needed).bit_length(), np.int64))
        ends, partner_numbers = (
            np.empty((len(events), 2), np.int64),
            np.zeros((len(events), 2), np.int64),
        )
        ends[:, 0], ends[:, 1] = events.source, events.target
        state = self._tallies, self._moments, self._partners, self.first_time
        self._seen_count += _add(ends, numbers, codes, *state, self._seen, partner_numbers)
        return partner_numbers

    def read(self, entities: Array) -> Array:
        """Return [entities, features], with NaN where there is nothing to describe."""
        values = np.empty((len(entities), len(self.features)), np.float32)
        sizes = np.array([len(common) for common in self._common.values()], np.int64)
        state = self._tallies, self._moments, self._partners
        _read(entities.astype(np.int64), *state, sizes, self._is_timed, values)
        return values

    def _features(self) -> Iterator[Feature]:
        """Yield the features in the order in which `_read` writes them."""
        yield PARTNERS
        for direction in self._directions:
            for feature in self._per_direction(*WORDING[direction]):
                name, family = (f"{direction}: {key}" for key in (feature.name, feature.family))
                yield feature._replace(name=name, family=family)
        if len(self._directions) > 1:
            yield Feature("two-way partners", "two-way partners", "two-way partners", "count")

    def _per_direction(self, done: str, whom: str) -> Iterator[Feature]:
        yield Feature("events", f"events{done}", "events", "count")
        yield Feature("partners", f"partners{whom}", "events", "count")
        yield Feature("events per partner", f"events{done} per partner", "events")
        for statistic in _STATISTICS if self._is_timed else ():
            words = f"{statistic} time between events{done}"
            yield Feature(f"{statistic} gap", words, "gaps", "duration")
        for name in self._numbers:
            for statistic in _STATISTICS:
                key, unit = f"column {name}", "sum" if statistic == "total" else "number"
                yield Feature(
                    f"{statistic} {key}", f"{statistic} {name} of events{done}", key, unit, name
                )
        for name, common in self._common.items():
            key, words = f"column {name}", f"different values of {name} in events{done}"
            words = f"different sorts of events{done}" if name in (KIND, TYPE) else words
            yield Feature(f"distinct {name}", words, key, "count", name)
            for value in common:
                words = f"events{done} {_with_value(name, value)}"
                yield Feature(f"share with {name} {value!r}", words, key, "share", name)


def _with_value(column: str, value: str) -> str:
    """Events that were transaction nodes have a kind and no type, and the others the reverse."""
    if column not in (KIND, TYPE):
        return f"with {column} {value or 'missing'}"
    if value:
        return f"that are :{value}"
    return "that are transactions" if column == TYPE else "that are no transactions"


@compiled
def _slot(table: Array, key: int) -> int:
    """Return where a positive key is in an open-addressed set, or where it would go."""
    mask = len(table) - 1
    mixed = (key ^ (key >> 31)) * 0x2545F4914F6CDD1D
    slot = (mixed ^ (mixed >> 32)) & mask
    while table[slot] != 0 and table[slot] != key:
        slot = (slot + 1) & mask
    return slot


@compiled
def _rehashed(table: Array, larger: Array) -> Array:
    for key in table:
        if key:
            larger[_slot(larger, key)] = key
    return larger


@compiled
def _add(
    ends: Array,
    numbers: Array,
    codes: Array,
    tallies: Array,
    moments: Array,
    partners: Array,
    first_time: Array,
    seen: Array,
    partner_numbers: Array,
) -> int:
    """Count each event at both ends, and return how many keys were added to `seen`.

    That set holds pairs under odd keys, and entities' category values under even ones.
    """
    added, directed, first_share = 0, tallies.shape[1] == 2, _DISTINCT + codes.shape[1]
    for event in range(len(ends)):
        source, target, time = ends[event, 0], ends[event, 1], numbers[event, 0]
        forth, back = 1 + (source << 32) + 2 * target, 1 + (target << 32) + 2 * source
        pair = forth if directed else min(forth, back)
        slot = _slot(seen, pair)
        is_new, is_answer = seen[slot] == 0, False
        if is_new:
            seen[slot], added = pair, added + 1
            is_answer = directed and seen[_slot(seen, back)] != 0
        for end in range(2):
            entity, direction = ends[event, end], end * directed
            repeats = end == 1 and source == target
            tallies[entity, direction, _EVENTS] += 1
            if is_new and (directed or not repeats):
                tallies[entity, direction, _PARTNERS] += 1
                partner_numbers[event, end] = tallies[entity, direction, _PARTNERS]
                partners[entity, 0] += source != target and not is_answer
                partners[entity, 1] += is_answer and not repeats

            gap = np.nan
            if time == time:
                if tallies[entity, direction, _TIMED]:
                    gap = max(time - tallies[entity, direction, _LAST_TIME], 0.0)
                if gap != 0:
                    tallies[entity, direction, _TIMED], tallies[entity, direction, _LAST_TIME] = (
                        1,
                        time,
                    )
                if not first_time[entity] <= time:
                    first_time[entity] = time
            for column in range(numbers.shape[1]):
                value = numbers[event, column] if column else gap
                if value != value:
                    continue
                value, moment = (
                    min(max(value, -LARGEST), LARGEST),
                    moments[entity, direction, column],
                )
                if moment[_COUNT]:  # Welford's update
                    change = value - moment[_TOTAL] / moment[_COUNT]
                    moment[_SQUARES] += change * change * moment[_COUNT] / (moment[_COUNT] + 1)
                moment[_LEAST] = min(moment[_LEAST], value) if moment[_COUNT] else value
                moment[_GREATEST] = max(moment[_GREATEST], value) if moment[_COUNT] else value
                moment[_COUNT] += 1
                moment[_TOTAL] += value
                moment[_ASINH] += np.arcsinh(value)

            for column in range(codes.shape[1]):
                code = codes[event, column]
                key = 2 + ((2 * entity + direction) << 32) + 2 * code
                slot = _slot(seen, key)
                if seen[slot] == 0:
                    seen[slot], added = key, added + 1
                    tallies[entity, direction, _DISTINCT + column] += 1
                if first_share + code < tallies.shape[2]:
                    tallies[entity, direction, first_share + code] += 1
    return added


@compiled
def _read(
    entities: Array,
    tallies: Array,
    moments: Array,
    partners: Array,
    common: Array,
    is_timed: bool,
    out: Array,
) -> None:
    for row in range(len(entities)):
        entity, at = entities[row], 1
        out[row, 0] = partners[entity, 0]
        for direction in range(tallies.shape[1]):
            events, others = (
                tallies[entity, direction, _EVENTS],
                tallies[entity, direction, _PARTNERS],
            )
            out[row, at], out[row, at + 1] = events, others
            out[row, at + 2], at = events / others if others else np.nan, at + 3
            for column in range(0 if is_timed else 1, moments.shape[2]):
                moment = moments[entity, direction, column]
                count, varies = moment[_COUNT] or np.nan, moment[_LEAST] != moment[_GREATEST]
                out[row, at] = min(max(moment[_TOTAL], -LARGEST), LARGEST)
                out[row, at + 1] = moment[_TOTAL] / count
                # Like the geometric mean, which one outlier cannot move far.
                out[row, at + 2] = np.sinh(moment[_ASINH] / count)
                out[row, at + 3] = np.sqrt(varies * moment[_SQUARES] / count)
                out[row, at + 4] = moment[_LEAST] if moment[_COUNT] else np.nan
                out[row, at + 5], at = moment[_GREATEST] if moment[_COUNT] else np.nan, at + 6
            share = _DISTINCT + len(common)
            for column in range(len(common)):
                out[row, at], at = tallies[entity, direction, _DISTINCT + column], at + 1
                for _ in range(common[column]):
                    out[row, at] = tallies[entity, direction, share] / events if events else np.nan
                    at, share = at + 1, share + 1
        if tallies.shape[1] == 2:
            out[row, at] = partners[entity, 1]
