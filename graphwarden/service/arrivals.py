"""Events that were read before a load changed the dataset's columns or event types."""

import hashlib
from collections.abc import Iterator

from pydantic_core import to_json

from cypher.dataset import Arrival, Dataset
from cypher.errors import GraphwardenError


class ChangedDatasetError(GraphwardenError):
    """The dataset was replaced by another of its name."""

    def __init__(self, name: str) -> None:
        super().__init__(f"Dataset {name!r} has been replaced.")


def adapted(arrivals: list[Arrival], earlier: Dataset, present: Dataset) -> list[Arrival]:
    """Return the events with their values in the present dataset's columns."""
    if earlier is present or not arrivals:
        return arrivals
    places = {(c.name, c.type): place for place, c in enumerate(earlier.event_columns)}
    columns = [(column.name, column.type) for column in present.event_columns]
    # A column goes when the only import that had it is taken back.
    gone = [place for column, place in places.items() if column not in columns]
    if not (
        all(arrival.values[place] is None for arrival in arrivals for place in gone)
        and set(earlier.event_types) <= set(present.event_types)
        and (earlier.time_kind, earlier.attached) == (present.time_kind, present.attached)
    ):
        raise ChangedDatasetError(present.name)
    order = [places.get(column) for column in columns]
    return [
        arrival._replace(values=tuple(None if p is None else arrival.values[p] for p in order))
        for arrival in arrivals
    ]


def digest(arrivals: list[Arrival]) -> str:
    """Hash the events as read, so that a retry may order or space its JSON differently."""
    stated = [each[:-1] if each.event_id is None else each for each in arrivals]
    return hashlib.sha256(to_json(stated)).hexdigest()


def earlier_digests(arrivals: list[Arrival]) -> Iterator[str]:
    """Yield the digests that these events had before columns that they lack were added."""
    while all(arrival.values[-1:] == (None,) for arrival in arrivals):
        arrivals = [arrival._replace(values=arrival.values[:-1]) for arrival in arrivals]
        yield digest(arrivals)
