"""Working out the `:Dataset` mapping of a user's own labels, types and properties."""

from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import datetime

from cypher import dataset as datasets
from cypher.client import Client, Row
from cypher.dataset import ENTITY_PROPERTIES, EVENT_PROPERTIES, Column, Dataset, TimeKind
from cypher.errors import InputError
from cypher.text import query
from loader import columns, identifiers, labels
from loader.event_labels import apply_timing
from loader.options import AttachOptions, LoadOptions, said_roles
from loader.raw import fold
from loader.roles import adopt_roles, apply_said_roles

NUMBER_TYPES = {"INTEGER", "FLOAT"}
_TYPICAL_SHARE = 0.9
DATE_TYPES = {"DATE", "LOCAL DATETIME", "ZONED DATETIME"}


@dataclass
class Mapping:
    dataset: Dataset
    keys: dict[str, str | None]  # each kind's key property
    nodes: dict[str, int] = field(default_factory=dict)
    relationships: dict[str, int] = field(default_factory=dict)
    labels: dict[str, int] = field(default_factory=dict)


def value_types(sample: Row) -> set[str]:
    return {name.removesuffix(" NOT NULL") for name in sample["types"]}


def our_properties(client: Client, *more_prefixes: str) -> set[str]:
    """Return the names that attached datasets have given to the user's nodes."""
    prefixes = {row["prefix"] for row in client.read(query("dataset/list")) if row["attached"]}
    return {prefix + name for prefix in {*prefixes, *more_prefixes} for name in ENTITY_PROPERTIES}


def read_mapping(client: Client, name: str, options: AttachOptions) -> Mapping:
    """Look at the graph as it is now. Nothing is written."""
    keys = _keys(client, options)
    kinds = list(keys)
    dataset = Dataset(
        name,
        attached=True,
        prefix=options.prefix,
        undirected=bool(options.undirected),
        entity_kinds=kinds,
        event_types=list(dict.fromkeys(options.relationship)),
        time_property=options.time,
        label_property=options.label,
        label_time_property=options.label_time,
        threat_label=options.threat_label,
        key_columns=[options.event_id] if options.event_id else [],
    )
    mapping, marked = Mapping(dataset, keys), {}
    for kind in kinds:
        (row,) = client.read(query("attach/node_count", label=kind), also=options.threat_label)
        mapping.nodes[kind], marked[kind] = row["count"], row["also"]
    on_nodes = {kind: client.read(query("attach/node_sample", label=kind)) for kind in kinds}
    on_types = {}
    for event_type in dataset.event_types:
        slots = {"labels": kinds, "type": event_type}
        (row,) = client.read(query("attach/relationship_count", "", **slots))
        mapping.relationships[event_type] = row["count"]
        on_types[event_type] = client.read(query("attach/relationship_sample", "", **slots))
    on_events = [sample for samples in on_types.values() for sample in samples]
    _require_properties(options, keys, on_nodes, on_events)

    on_entities = [sample for samples in on_nodes.values() for sample in samples]
    dataset.entity_time_kind = _time_kind(options.time, on_entities)
    dataset.time_kind = _time_kind(options.time, on_entities + on_events)
    label_time = options.label_time
    if label_time and _time_kind(label_time, on_entities + on_events) != dataset.time_kind:
        raise InputError(f"--label-time {label_time}: must hold the same kind of time as --time.")
    apply_timing(dataset, options.label_delay, options.benign_after)
    unused = {options.time, options.label, label_time, options.event_id, *options.ignore}
    ours = our_properties(client, options.prefix)
    dataset.entity_columns = _columns(on_entities, unused | ours | set(keys.values()))
    ours |= {options.prefix + name for name in EVENT_PROPERTIES}
    dataset.event_columns = _columns(on_events, unused | ours)
    dataset.identifier_kinds = [name for name in options.identifier if name in kinds]
    identifiers.adopt(dataset, {name: name for name in options.identifier if name not in kinds})
    _read_labels(client, mapping, options, marked)
    if dataset.entity_time_kind and len(kinds) > 1:
        _find_transactions(client, dataset)
    dataset.scored_kinds = dataset.scored_kinds or [
        kind for kind in kinds if kind not in dataset.transaction_kinds + dataset.identifier_kinds
    ]
    on_transactions = {kind: on_nodes[kind] for kind in dataset.transaction_kinds}
    _read_roles(dataset, datasets.find(client, name), options, on_types, on_transactions)
    return mapping


def _read_roles(
    dataset: Dataset,
    earlier: Dataset | None,
    options: AttachOptions,
    on_types: dict[str, list[Row]],
    on_transactions: dict[str, list[Row]],
) -> None:
    """Treat each relationship type, and each kind of transaction node, as a table of events."""
    tables = [
        (f":{name}", [column for column in known if column.name in {row["name"] for row in rows}])
        for samples, known in (
            (on_types, dataset.event_columns),
            (on_transactions, dataset.entity_columns),
        )
        for name, rows in samples.items()
    ]
    every = [column for _, table in tables for column in table]
    present, earlier_columns = {column.name for column in every}, []
    said = said_roles(options.role)
    if earlier:
        earlier_columns = [c.name for c in earlier.event_columns + earlier.entity_columns]
        dataset.given_roles = earlier.given_roles
        kept = {
            r: [name for name in names if name in present] for r, names in earlier.roles.items()
        }
        dataset.roles = {role: names for role, names in kept.items() if names}
        # The flags of the last attach come again, and the owner may have removed their properties.
        said = {
            role: names
            for role, names in said.items()
            if names != earlier.given_roles.get(role) or present >= set(names)
        }
    for name, table in tables:
        adopt_roles(dataset, name, table, said=said, declared={}, earlier_columns=earlier_columns)
    apply_said_roles(dataset, said, every, [[fold(c.name) for c in table] for _, table in tables])


def _keys(client: Client, options: AttachOptions) -> dict[str, str | None]:
    if not (options.node and options.relationship):
        raise InputError("Name --node and --relationship. `graphwarden attach` alone lists both.")
    (names,) = client.read(query("attach/names"))
    keys: dict[str, str | None] = {}
    for text in options.node:
        kind, _, key = (text, "", "") if text in names["labels"] else text.partition(":")
        keys[kind] = key or None
    for flag, given, present in (
        ("--node", list(keys), names["labels"]),
        ("--relationship", options.relationship, names["types"]),
        ("--threat-label", filter(None, [options.threat_label]), names["labels"]),
        ("--score", options.score, list(keys)),
    ):
        for absent in (name for name in given if name not in present):
            raise InputError(f"{flag} {absent}: choose from {', '.join(present) or 'nothing'}.")
    for flag, given in (("--node", list(keys)), ("--relationship", options.relationship)):
        for own in {options.prefix + "Flagged", options.prefix + "PREDICTED_LINK"} & set(given):
            raise InputError(f"{flag} {own}: we would write that name. Choose a --prefix.")
    return keys


def _require_properties(
    options: AttachOptions,
    keys: dict[str, str | None],
    on_nodes: dict[str, list[Row]],
    on_events: list[Row],
) -> None:
    anywhere = {row["name"] for rows in [*on_nodes.values(), on_events] for row in rows}
    wanted = [("--time", options.time), ("--label", options.label)]
    wanted += [("--label-time", options.label_time), ("--event-id", options.event_id)]
    checks = [(flag, name, anywhere) for flag, name in wanted]
    checks += [("--ignore", name, anywhere) for name in options.ignore]
    checks += [
        (f"--node {k}", key, {row["name"] for row in on_nodes[k]}) for k, key in keys.items()
    ]
    for flag, name, present in checks:
        if name is not None and name not in present:
            raise InputError(
                f"{flag}: there is no property {name!r}. There are: {', '.join(sorted(present))}."
            )


def _find_transactions(client: Client, dataset: Dataset) -> None:
    """Beside its two parties, a transaction may be joined to identifiers, such as a device."""
    kinds, given = dataset.entity_kinds, dataset.identifier_kinds
    named = [kind for kind in kinds if kind in given or identifiers.looks_like_one(kind)]
    for candidates in (given, named) if len(named) > len(given) else (given,):
        parties = [kind for kind in kinds if kind not in candidates]
        if found := [kind for kind in parties if _are_transactions(client, dataset, kind, parties)]:
            dataset.transaction_kinds, dataset.identifier_kinds = found, candidates
            return


def _are_transactions(client: Client, dataset: Dataset, kind: str, parties: list[str]) -> bool:
    text = query("attach/transaction_share", label=kind, labels=parties, types=dataset.event_types)
    return (client.read(text, time=dataset.time_property)[0]["share"] or 0) >= _TYPICAL_SHARE


def _time_kind(name: str | None, samples: list[Row]) -> TimeKind | None:
    samples = [sample for sample in samples if sample["name"] == name]
    types = {found for sample in samples for found in value_types(sample)}
    if types <= NUMBER_TYPES:
        return "number" if types else None
    try:
        for sample in samples:
            for text in sample["texts"] if "STRING" in value_types(sample) else []:
                datetime.fromisoformat(text)
        if not types <= DATE_TYPES | {"STRING"}:
            raise ValueError(f"it holds {' and '.join(sorted(types))} values")
    except ValueError as error:
        raise InputError(
            f"--time {name}: times must be all numbers, or all dates, datetimes or text such as "
            f"2024-01-31T14:05:00 ({error})."
        ) from error
    return "datetime"


def _columns(samples: list[Row], unused: set[str | None]) -> list[Column]:
    found: dict[str, Column] = {}
    for sample in samples:
        name, types = sample["name"], value_types(sample)
        if name in unused or name in found:
            continue
        judged = columns.judge(name, sample["texts"])
        is_usable = types <= NUMBER_TYPES | {"STRING", "BOOLEAN"}
        found[name] = judged if is_usable else replace(judged, use="none")
    return list(found.values())


def _read_labels(
    client: Client, mapping: Mapping, options: AttachOptions, marked: dict[str, int]
) -> None:
    dataset = mapping.dataset
    labelled = [kind for kind, count in marked.items() if count]
    if options.threat_label:
        mapping.labels[options.threat_label] = sum(marked.values())
    if options.label is not None:
        labelled += _read_label_values(client, mapping, options.label, options)
    dataset.labelled_kinds = list(dict.fromkeys(labelled))
    dataset.scored_kinds = options.score or list(dataset.labelled_kinds)


def _read_label_values(
    client: Client, mapping: Mapping, name: str, options: AttachOptions
) -> list[str]:
    """Work out what the values of the property `name` mean, and return the kinds that have any."""
    dataset = mapping.dataset
    rows = client.read(
        query(
            "attach/label_values",
            labels=dataset.entity_kinds,
            types=dataset.event_types,
            label=name,
        ),
        kinds=dataset.entity_kinds,
        most=100 * labels.MAX_LABELS,
    )
    sizes: Counter[str] = Counter()
    for row in rows:
        sizes[row["value"]] += row["count"]

    def refusal(value: str, cause: str) -> InputError:
        return InputError(f"--label {name}: holds {value!r}, {cause}")

    said = LoadOptions(benign=options.benign, unknown=options.unknown)
    dataset.label_values = labels.interpret(list(sizes), said, dataset.threat_types, refusal)
    rows = [row for row in rows if row["value"] in dataset.label_values]
    kinds = list(dict.fromkeys(row["kind"] for row in rows))  # None for relationships
    events = sum(mapping.relationships.values())
    holders = sum(mapping.nodes.get(kind, events) for kind in kinds)
    labels.require_benign_value(dataset.label_values, sizes, holders, said, [], refusal)
    for row in rows:
        label = dataset.label_values[row["value"]]
        mapping.labels[label] = mapping.labels.get(label, 0) + row["count"]
    dataset.events_have_labels = None in kinds
    return [kind for kind in kinds if kind]
