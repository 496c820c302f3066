"""What a user may say about how to read the files."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from cypher.errors import require_choice
from cypher.roles import Roles, parse_roles, role_flags

DEMOS = ("office", "payments")
DATE_ORDERS, DECIMAL_MARKS = ("dmy", "mdy"), (".", ",")
# Remembered, these could silently misread the next file. The dataset keeps the kinds by column.
_OF_ONE_FILE = ("header", "encoding", "sheet", "append", "source_kind", "target_kind", "node_kind")

# Items such as "amount=price", or in Python also {"amount": "price"}.
RoleOption = Sequence[str] | Mapping[str, str | int | Sequence[str] | None] | None


def said_roles(option: RoleOption) -> Roles:
    """Return the columns that `--role` names, in whichever form it was given."""
    if not isinstance(option, Mapping):
        return parse_roles([option] if isinstance(option, str) else map(str, option or []))
    listed = {
        role: [str(named)] if isinstance(named, str | int) else list(named or [])
        for role, named in option.items()
    }
    return parse_roles(role_flags(listed))


@dataclass(frozen=True)
class LoadOptions:
    """Columns are given by name, or by number from 1. None and empty mean "not said"."""

    source: str | None = None
    target: str | None = None
    time: str | None = None
    label: str | None = None
    event_id: str | None = None
    source_kind: str | None = None
    target_kind: str | None = None
    node_kind: str | None = None
    append: bool | None = None
    node_id: str | None = None
    node_label: str | None = None
    node_time: str | None = None
    label_time: str | None = None
    label_delay: str | None = None
    benign_after: str | None = None
    identifier: list[str] = field(default_factory=list)
    ignore: list[str] = field(default_factory=list)
    text: list[str] = field(default_factory=list)
    role: RoleOption = field(default_factory=list)
    benign: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    undirected: bool | None = None
    header: bool | None = None
    date_order: str | None = None
    timezone: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        require_choice("--date-order", self.date_order, DATE_ORDERS)
        require_choice("--decimal", self.decimal, DECIMAL_MARKS)
        object.__setattr__(self, "role", role_flags(said_roles(self.role)))

    def said(self) -> dict[str, Any]:
        """Return how to read the files. What the columns and labels mean is the dataset's."""
        options = asdict(replace(self, role=[], identifier=[], label_delay=None, benign_after=None))
        return {key: value for key, value in options.items() if value not in (None, [])}

    @property
    def has_meanings(self) -> bool:
        """Whether it says anything that a dataset can take without a file."""
        return bool(self.role or self.identifier or self.label_delay or self.benign_after)

    def remembered(self) -> dict[str, Any]:
        return {key: value for key, value in self.said().items() if key not in _OF_ONE_FILE}

    def over(self, remembered: dict[str, Any]) -> LoadOptions:
        """Fill what was not said from the dataset's earlier loads."""
        earlier = {key: value for key, value in remembered.items() if key not in _OF_ONE_FILE}
        return replace(LoadOptions(**earlier), **self.said())


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


@dataclass(frozen=True)
class AttachOptions:
    node: list[str] = field(default_factory=list)  # LABEL or LABEL:KEY
    relationship: list[str] = field(default_factory=list)
    time: str | None = None
    label: str | None = None
    label_time: str | None = None
    label_delay: str | None = None
    benign_after: str | None = None
    event_id: str | None = None
    identifier: list[str] = field(default_factory=list)  # node labels or properties
    threat_label: str | None = None
    ignore: list[str] = field(default_factory=list)
    benign: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    score: list[str] = field(default_factory=list)
    undirected: bool | None = None
    prefix: str = ""
    role: RoleOption = field(default_factory=list)

    def __post_init__(self) -> None:
        object.__setattr__(self, "role", role_flags(said_roles(self.role)))
