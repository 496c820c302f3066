"""The `:Dataset` node: the mapping through which every step after loading reads the graph."""

import json
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, NamedTuple

from cypher.client import Client, Statement
from cypher.errors import InputError
from cypher.labels import words_for_reports
from cypher.roles import Roles, parse_roles, role_flags, roles_of_older_dataset
from cypher.text import query

# What Graphwarden computes, and so what no input may be called and no model may see.
ALGORITHMS = ("pageRank", "betweenness", "coreNumber", "triangles", "community", "component")
DEGREES = ("degree", "inDegree", "outDegree")
FEATURES = (*DEGREES, *ALGORITHMS)
ENTITY_PROPERTIES = (
    *("dataset", "entityId", "verdict", "wasEntity", *FEATURES),
    *("threatScore", "previousScore", "predictedType", "reasons", "flaggedSince"),
    *("forecastRisk", "forecastRole", "anomalyScore", "threatEmbedding"),
    *("knownLabel", "ring", "flaggedEvents", "unflaggedBecause", "reviewRank"),
    *("expectedLoss", "provisionalLabel", "verdictTime"),  # on transaction nodes
)
EVENT_PROPERTIES = (
    *("threatScore", "predictedType", "reasons", "expectedLoss", "provisionalLabel"),
    *("eventVerdict", "verdictTime"),
)
LABEL_TIME = "labelTime"

TimeKind = Literal["datetime", "number"]


@dataclass(frozen=True)
class Column:
    """A property from the input: how it is stored, and how models may use it."""

    name: str
    type: Literal["number", "text", "list", "datetime"]
    use: Literal["number", "category", "none"]


class Arrival(NamedTuple):
    """One event that was sent to the service."""

    source: str
    target: str
    time: int | float | None  # epoch microseconds, or a step
    type: str
    label: str | None
    values: tuple[Any, ...]  # for each of the dataset's `event_columns`
    event_id: str | None = None  # where no key column holds it


@dataclass
class Dataset:
    name: str
    revision: int = 0
    features_revision: int | None = None
    dropping: bool = False
    simulated: bool = False
    undirected: bool = False
    attached: bool = False
    prefix: str = ""  # of every name that we write on an attached graph
    event_types: list[str] = field(default_factory=list)
    entity_kinds: list[str] = field(default_factory=list)
    threat_types: list[str] = field(default_factory=list)
    time_kind: TimeKind | None = None
    entity_time_kind: TimeKind | None = None
    time_property: str | None = "time"
    label_property: str | None = "label"
    label_time_property: str | None = None
    label_delay: float | None = None  # from an event to its label, in seconds or steps
    benign_after: float | None = None  # the age at which an event without a label is benign
    identifiers: dict[str, str] = field(default_factory=dict)  # columns, and their kinds
    identifier_kinds: list[str] = field(default_factory=list)  # an attached graph's nodes
    # How an attached graph's labels read. Loading stores labels in their final form instead.
    label_values: dict[str, str] = field(default_factory=dict)
    threat_label: str | None = None
    marks_threats: bool = True  # with `:Threat`, unless the user's own nodes have that label
    labelled_kinds: list[str] = field(default_factory=list)  # which take none from their events
    events_have_labels: bool = False
    transaction_kinds: list[str] = field(default_factory=list)  # nodes that stand for events
    scored_kinds: list[str] = field(default_factory=list)  # empty for all
    roles: Roles = field(default_factory=dict)  # of events' columns, or of transaction nodes'
    given_roles: Roles = field(default_factory=dict)  # those of them that --role named
    key_columns: list[str] = field(default_factory=list)  # which have given events their eventId
    end_kinds: list[str] = field(default_factory=list)  # of source and target, where named
    column_kinds: dict[str, str] = field(default_factory=dict)  # by the ends' folded columns
    has_context: bool = False  # logs of names, logons or leases
    may_have_float_ids: bool = False  # such as 1002.0, which earlier versions kept
    event_columns: list[Column] = field(default_factory=list)
    entity_columns: list[Column] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def has_fresh_features(self) -> bool:
        return self.features_revision == self.revision

    @property
    def has_separate_ids(self) -> bool:
        """Whether an entity is its kind and id, and not its id alone."""
        return len({*self.end_kinds, *self.column_kinds.values()}) > 1

    @property
    def identifier_labels(self) -> list[str]:
        """The kinds of the nodes that loading makes from the identifiers' columns."""
        return [] if self.attached else list(dict.fromkeys(self.identifiers.values()))

    @property
    def has_event_label_times(self) -> bool:
        return any(column.name == LABEL_TIME for column in self.event_columns)

    @property
    def all_kinds(self) -> list[str]:
        return [*self.entity_kinds, *self.identifier_labels]

    @property
    def is_dated(self) -> bool:
        return (self.time_kind or self.entity_time_kind) == "datetime"

    @property
    def duration_property(self) -> str | None:
        return next(iter(self.roles.get("duration", [])), None)

    def key_of(self, arrival: Arrival) -> str | None:
        columns = zip(self.event_columns, arrival.values, strict=True)
        keys = (value for column, value in columns if column.name in self.key_columns)
        key = next((key for key in (arrival.event_id, *keys) if key is not None), None)
        return None if key is None else str(key)

    def as_event_table(self) -> Dataset:
        """Return the mapping by which to read one of an attached graph's transactions from JSON."""
        if not self.attached:
            return self
        columns = self.event_columns + (self.entity_columns if self.transaction_kinds else [])
        columns += [Column(kind, "text", "none") for kind in self.identifier_kinds]
        return replace(
            self,
            event_types=self.transaction_kinds or self.event_types,
            event_columns=list({column.name: column for column in columns}.values()),
            identifiers=self.identifiers | {kind: kind for kind in self.identifier_kinds},
        )

    def save(self) -> Statement:
        """Store the mapping, and raise the revision, which the service may have raised too."""
        # Neo4j has no nested properties, so columns and settings are JSON.
        properties = {
            _camel_case(key): json.dumps(value) if key in _AS_JSON else value
            for key, value in asdict(self).items()
            if key != "revision"
        }
        properties |= {_camel_case(key): role_flags(getattr(self, key)) for key in _AS_FLAGS}
        properties |= words_for_reports()
        properties["identifierProperties"] = list(self.identifiers) if self.attached else []
        return query("dataset/save"), {"name": self.name, "properties": properties}


_AS_JSON = (
    *("event_columns", "entity_columns", "label_values"),
    *("column_kinds", "identifiers", "settings"),
)
_AS_FLAGS = ("roles", "given_roles")  # such as "amount=price", which a report can read


def find(client: Client, name: str) -> Dataset | None:
    rows = client.read(query("dataset/find"), name=name)
    if not rows:
        return None
    stored = rows[0]["properties"]
    if "revision" not in stored:
        raise InputError(f"A :Dataset node that is not ours is named {name!r}. Use another name.")
    values = {
        key: json.loads(stored[_camel_case(key)]) if key in _AS_JSON else stored[_camel_case(key)]
        for key in Dataset.__dataclass_fields__
        if _camel_case(key) in stored
    }
    for key in ("event_columns", "entity_columns"):
        values[key] = [Column(**column) for column in values.get(key, [])]
    for key in ("time_property", "label_property"):  # Neo4j stores no nulls
        values.setdefault(key, None)
    for key in _AS_FLAGS:
        values[key] = parse_roles(values.get(key, []))
    values.setdefault("may_have_float_ids", bool(stored["revision"]))
    values.setdefault("marks_threats", False)  # until a migration or the next attach decides
    dataset = Dataset(**values)
    if "roles" not in stored:
        on_nodes = dataset.entity_columns if dataset.transaction_kinds else []
        uses = {column.name: column.use for column in on_nodes + dataset.event_columns}
        dataset.roles = roles_of_older_dataset(uses, stored.get("durationProperty"))
    return dataset


def require(client: Client, name: str) -> Dataset:
    if dataset := find(client, name):
        return dataset
    known = ", ".join(map(repr, names(client)))
    remedy = f"The datasets here are {known}." if known else "Create it with `graphwarden load`."
    raise InputError(f"There is no dataset named {name!r}. {remedy}")


def names(client: Client) -> list[str]:
    return [row["name"] for row in client.read(query("dataset/names"))]


def no_entity(dataset: Dataset, key: str) -> InputError:
    return InputError(f"Dataset {dataset.name!r} has no entity {key!r}. Check its entityId.")


def require_unused(client: Client, name: str, prefix: str = "") -> None:
    """A new dataset must not take in nodes of the user's that happen to carry its name."""
    if not prefix and client.read(query("dataset/foreign"), name=name):
        raise InputError(f"Nodes that are not ours have `dataset: {name!r}`. Use another name.")


def _camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.title() for word in rest)


def count_attached_events(client: Client, dataset: Dataset) -> int:
    """Count all relationships of its types, which takes no scan. Never retried."""
    (row,) = client.run_once(query("attach/count", types=dataset.event_types), {}, write=False)
    return int(row["count"])
