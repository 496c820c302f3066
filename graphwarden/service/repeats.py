"""Events that are sent again under their own key, mostly to bring a label that has come late."""

from datetime import UTC, datetime, timedelta

import numpy as np

from cypher.client import Client, Row
from cypher.dataset import LABEL_TIME, Arrival, Dataset
from cypher.labels import BENIGN
from cypher.paging import entity_ids, in_parallel, pages
from cypher.text import query

type Ends = tuple[str, str]
_ENTITIES_PER_PAGE = 2_000


class EventKeys:
    """Hashes of the stored events' keys, so that a new key costs no look-up."""

    def __init__(self, client: Client, dataset: Dataset) -> None:
        self._later: set[int] = set()
        hashes = [np.zeros(0, np.int64)]
        if dataset.event_types and not dataset.attached:
            text = query("stream/event_keys", types=dataset.event_types)
            id_pages = pages(entity_ids(client, dataset.name), _ENTITIES_PER_PAGE)
            for (row,) in in_parallel(lambda ids: client.read(text, ids=ids), id_pages):
                hashes.append(np.fromiter(map(hash, row["keys"]), np.int64))
        self._stored = np.sort(np.concatenate(hashes))

    def add(self, dataset: Dataset, arrivals: list[Arrival]) -> None:
        self._later.update(hash(key) for each in arrivals if (key := dataset.key_of(each)))

    def may_have(self, key: str) -> bool:
        place = self._stored.searchsorted(hashed := hash(key))
        return hashed in self._later or hashed in self._stored[place : place + 1]


def misused_key(
    client: Client,
    dataset: Dataset,
    keys: EventKeys,
    arrivals: list[Arrival],
    seen: dict[str, Ends],
) -> str | None:
    """Return a key that an event with other ends has: a stored one, or one of those `seen`.

    A sensor uses its ids again, so among flows such an event is a new one.
    """
    if "port" in dataset.roles:
        return None
    stored, own = Repeats(client, dataset, keys, arrivals).stored, dict[str, Ends]()
    for place, arrival in enumerate(arrivals):
        if key := dataset.key_of(arrival):
            is_taken = keys.may_have(key) and place not in stored
            if is_taken or own.setdefault(key, seen.get(key, arrival[:2])) != arrival[:2]:
                return key
    seen |= own
    return None


class Repeats:
    """Tells the new events of one batch from those with the key and the ends of an earlier one."""

    def __init__(
        self, client: Client, dataset: Dataset, keys: EventKeys, arrivals: list[Arrival]
    ) -> None:
        self._dataset, self._arrivals = dataset, arrivals
        self.first: dict[int, int] = {}  # by place: the same event's first place in this batch
        self.stored: dict[int, Row] = {}  # by place: its properties in the database
        seen: dict[tuple[str, str, str], int] = {}
        suspects = []
        for place, arrival in enumerate(arrivals):
            if key := dataset.key_of(arrival):
                first = seen.setdefault((key, arrival.source, arrival.target), place)
                if first != place:
                    self.first[place] = first
                if keys.may_have(key):
                    suspects.append(self._name(place))
        if suspects:
            parameters = {"dataset": dataset.name, "events": suspects}
            rows = client.run_once(query("stream/find_events"), parameters, write=True)
            self.stored = {row["place"]: row["stored"] for row in rows}
        self.places = sorted({*self.first, *self.stored})

    def updates(self, present: float) -> list[Row]:
        """Return the rows of `stream/update`. `present` is in epoch seconds or steps."""
        rows = []
        for place in self.places:
            arrival, stored = self._arrivals[place], self.stored.get(place, {})
            values = zip(self._dataset.event_columns, arrival.values, strict=True)
            columns = {c.name: value for c, value in values if value is not None}
            known = columns.pop(LABEL_TIME, None)
            columns = {name: value for name, value in columns.items() if value != stored.get(name)}
            if columns or arrival.label not in (None, stored.get("label")):
                change = {"columns": columns, "label": arrival.label}
                time = self._label_time(arrival, known, present)
                rows.append(self._name(place) | change | {"labelTime": time})
        return rows

    def new_threats(self) -> list[Arrival]:
        """Return the stored events that are now said to be threats, from now on."""
        has_time = [column.name == LABEL_TIME for column in self._dataset.event_columns]
        return [
            arrival
            for place, stored in self.stored.items()
            if (arrival := self._arrivals[place]).label not in (None, BENIGN)
            and stored.get("label") in (None, BENIGN)
            and "labelSource" not in stored
            and place not in self.first
            and not any(
                is_time and v is not None
                for is_time, v in zip(has_time, arrival.values, strict=True)
            )
        ]

    def _name(self, place: int) -> Row:
        arrival = self._arrivals[place]
        key = self._dataset.key_of(arrival)
        return {"place": place, "key": key, "source": arrival.source, "target": arrival.target}

    def _label_time(self, arrival: Arrival, given: float | None, present: float) -> object:
        dataset = self._dataset
        if dataset.time_kind != "datetime":
            return given if given is not None or not dataset.time_kind else present
        microseconds = present * 1e6 if given is None else given
        return datetime.fromtimestamp(0, UTC) + timedelta(microseconds=round(microseconds))
