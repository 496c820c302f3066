"""Why the trees take an event for a threat, in a few plain sentences."""

from collections.abc import Callable
from functools import partial

import numpy as np

from gnn.events.history.wording import HistoryWording
from gnn.events.model import EventModel
from gnn.events.tuning import COLUMNS, HISTORY, NEARBY, NETWORK
from gnn.graph import TYPE, Events
from gnn.support.arrays import Array
from gnn.support.wording import number

_REASONS = 3
_MINOR = 0.1  # of the strongest reason's effect
_NOTHING = "no single feature stands out"
_OF_CONTEXT = {
    NEARBY: "the latest events of its two ends resemble those around threats",
    NETWORK: "rare pairs are active across the network, as around threats",
}

type Wording = Callable[[Events, int, Array], str | None]  # from the event's row and features


class EventReasons:
    """Each feature belongs to a family, which one sentence describes."""

    def __init__(self, model: EventModel) -> None:
        self._forest, encoding = model.trees.forest, model.encoding
        self._wordings: dict[object, Wording] = {}
        families: list[object] = []
        for group in (COLUMNS, NEARBY, NETWORK):
            if group == COLUMNS:
                families += encoding.column_names
                self._wordings |= {name: partial(_of_column, name) for name in families}
            elif group in model.context:
                families += [(group,)] * encoding.sizes[group]
                self._wordings[group,] = partial(_fixed, _OF_CONTEXT[group])
        if HISTORY in model.context and encoding.history:
            wording = HistoryWording(encoding.history)
            of_history = [(each.subject, each.topic) for each in encoding.history.features]
            for family in of_history:
                self._wordings[family] = partial(_of_history, wording, family, len(families))
            families += of_history
        place = {family: place for place, family in enumerate(self._wordings)}
        self._membership = np.eye(len(place), dtype=np.float32)[[place[f] for f in families]]

    def of(self, events: Events, x: Array) -> list[list[str]]:
        """Return the reasons of each of these events, whose features are `x`."""
        effects, wordings = (
            self._forest.contributions(x) @ self._membership,
            [*self._wordings.values()],
        )
        found = []
        for row, effect in enumerate(effects):
            raising = np.flatnonzero(effect > max(_MINOR * effect.max(), 0))
            reasons: list[str] = []
            for family in raising[np.argsort(-effect[raising], kind="stable")].tolist():
                if len(reasons) < _REASONS and (text := wordings[family](events, row, x[row])):
                    reasons += [text] * (text not in reasons)
            found.append(reasons or [_NOTHING])
        return found


def _of_column(name: object, events: Events, row: int, x: Array) -> str:
    name = str(name)
    if (numbers := events.columns.numbers.get(name)) is not None:
        return f"{name} is {'missing' if np.isnan(numbers[row]) else number(numbers[row])}"
    column = events.columns.categories.get(name)
    value = column.values[column.codes[row]] if column else ""
    return f"{'its type' if name == TYPE else name} is {value or 'missing'}"


def _fixed(text: str, events: Events, row: int, x: Array) -> str:
    return text


def _of_history(
    wording: HistoryWording, family: tuple[int, int], start: int, events: Events, row: int, x: Array
) -> str | None:
    return wording.sentence(*family, x[start:])
