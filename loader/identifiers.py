"""Cards, devices, phones and the like: their kinds, and the nodes that join their users.

The columns are the truth, which models read. Nodes and `USED` follow them, for people to browse.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from cypher.client import Client, Row
from cypher.dataset import Dataset
from cypher.errors import InputError
from cypher.paging import entity_ids, in_parallel, pages
from cypher.placeholders import PLACEHOLDERS
from cypher.text import query
from loader.formats.facts import OUR_LABELS
from loader.raw import find_column

_ID_WORDS = {"id", "uuid", "key", "number", "num", "no", "code", "hash", "token", "fingerprint"}
_SYNONYMS = {"cc": "card"}
_THINGS = {"card", "device", "phone", "mobile", "email", "address", "ip", "iban", "imei", "cookie"}
_ENTITIES_PER_PAGE = 2_000


def kind_of(column: str, taken: Collection[str] = ()) -> str:
    """Return `Device` for `device_id`, or `DeviceId` where that kind is taken."""
    words = _words(column)
    stem = _without_id_words(words)
    names = ["".join(map(str.capitalize, part)) for part in (stem, words, [*words, "identifier"])]
    return next(name for name in names if name not in {"", *taken, *OUR_LABELS, "Identifier"})


def looks_like_one(name: str) -> bool:
    """Whether a column or a node label is named like an identifier, and not like `device_type`."""
    return bool({*_without_id_words(_words(name))[-1:]} & _THINGS)


def adopt(dataset: Dataset, columns: dict[str, str]) -> None:
    """Make stored columns identifiers. `columns` maps what the flag says to the stored name."""
    stored = [column.name for column in dataset.event_columns + dataset.entity_columns]
    for said, wanted in columns.items():
        if wanted.isdecimal() or (name := find_column(stored, wanted)) is None:
            raise InputError(
                f"--identifier {said}: there is no such column, other than an end, a time or a "
                f"label. Choose from {', '.join(map(repr, stored[:30])) or 'none'}."
            )
        if name in dataset.key_columns or any(name in own for own in dataset.roles.values()):
            raise InputError(f"--identifier {said}: this column has another role already.")
        dataset.identifiers.setdefault(name, kind_of(name, dataset.entity_kinds))
    for table in (dataset.event_columns, dataset.entity_columns):
        table[:] = [replace(c, use="none") if c.name in dataset.identifiers else c for c in table]


def follow_columns(
    client: Client, dataset: Dataset, import_id: str, ids: list[int] | None = None
) -> None:
    """Bring the `USED` of these entities, or of all, in line with their own and events' columns."""
    columns = defaultdict(list)
    for column, kind in dataset.identifiers.items():
        columns[kind].append(column)
    scope: Row = {
        "dataset": dataset.name,
        "importId": import_id,
        "placeholders": ["", *PLACEHOLDERS],
    }
    size = client.batch_size(_ENTITIES_PER_PAGE)
    may_be_unused = ids is None
    id_pages = pages(entity_ids(client, dataset.name) if ids is None else ids, size)
    for kind, names in columns.items():
        changes = _read_pages(client, kind, id_pages, scope | {"columns": names})
        for page in pages(_users_by_value(changes), size):
            client.write(query("identifiers/link", kind=kind), values=page, kind=kind, **scope)
        for page in pages([used for row in changes for used in row["outdated"]], size):
            client.write(query("identifiers/unlink"), ids=page, **scope)
            may_be_unused = True
    if may_be_unused:
        kinds = {"dataset": dataset.name, "kinds": list(columns)}
        client.run_once(query("identifiers/remove_unused"), kinds, write=True)


def _read_pages(client: Client, kind: str, id_pages: list[list[int]], scope: Row) -> list[Row]:
    text = query("identifiers/changes", kind=kind)
    found = in_parallel(lambda ids: client.read(text, ids=ids, **scope), id_pages)
    return [row for rows in found for row in rows]


def _users_by_value(changes: list[Row]) -> list[Row]:
    users = defaultdict(list)
    for row in changes:
        for value in row["gained"]:
            users[value].append(row["id"])
    return [{"value": value, "users": ids} for value, ids in users.items()]


def _words(name: str) -> list[str]:
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return [_SYNONYMS.get(word, word) for word in words]


def _without_id_words(words: list[str]) -> list[str]:
    return _without_id_words(words[:-1]) if len(words) > 1 and words[-1] in _ID_WORDS else words
