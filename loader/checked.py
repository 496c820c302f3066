"""A table that has been checked and typed, and how it was read."""

from dataclasses import dataclass, field
from typing import Any

from cypher.dataset import Column
from cypher.roles import ROLES
from loader.identity.keys import Key
from loader.raw import BadRows, Layout, fold


@dataclass
class CheckedTable:
    """`table` has `row`, a column for each role, and `p0`, `p1`, ... for `properties`.

    Its `grp` is each row's kind or event type, one of `groups`. Events also have a `key`, and a
    `line` that is unique even where one row makes several.
    """

    file: str
    table: str
    layout: Layout
    roles: dict[str, str]
    likely_kind: str  # by the look of the ids
    has_own_groups: bool  # each row states its kind or type
    dropped: dict[str, int]
    bad_rows: BadRows
    records: int | None
    end_kinds: list[str] = field(default_factory=list)  # of the source and the target
    key: Key | None = None
    groups: list[str] = field(default_factory=list)
    properties: list[Column] = field(default_factory=list)
    stored_names: dict[str, str] = field(default_factory=dict)  # column: its property
    left_out: dict[str, str] = field(default_factory=dict)
    labels: dict[str, int] = field(default_factory=dict)
    time_range: tuple[Any, Any] = (None, None)

    def place_of(self, name: str | None) -> int | None:
        """Return the number of the column that holds this property."""
        return next((n for n, own in enumerate(self.properties) if own.name == name), None)

    def growing_columns(self) -> list[str]:
        """Return the properties whose sum tells the later of a session's records."""
        return [self.roles[r] for r in ("duration", "sent", "received") if r in self.roles]

    def reading(self) -> dict[str, Any]:
        """What must stay the same for a second load of the file to be the same load."""
        return {
            "roles": {
                role: fold(column) for role, column in self.roles.items() if role not in ROLES
            },
            "properties": sorted([fold(column.name), column.type] for column in self.properties),
            "labels": self.labels,
            "times": self.time_range,
        }
